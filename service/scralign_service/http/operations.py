"""What an orchestrator and a monitoring system ask."""

import shutil
from errno import ENOSPC

from fastapi import APIRouter, Request, Response
from prometheus_client import REGISTRY
from prometheus_client.exposition import choose_encoder
from sqlalchemy import select

from scralign_service.auth.permissions import Reader
from scralign_service.http.dependencies import CurrentBackend
from scralign_service.models.tables import Model

MIN_FREE_BYTES = 2**20

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
def check_readiness(backend: CurrentBackend) -> dict[str, str]:
    """The database and the file store answer, and the data folder's disk is not full."""
    with backend.sessions() as session:
        session.execute(select(Model.name).limit(1))
    backend.storage.check()
    if shutil.disk_usage(backend.scratch).free < MIN_FREE_BYTES:
        raise OSError(ENOSPC, "under 1 MiB is free")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def get_metrics(_: Reader, request: Request) -> Response:
    """This process's metrics, in Prometheus's text format."""
    encode, media_type = choose_encoder(request.headers.get("Accept", ""))
    return Response(encode(REGISTRY), media_type=media_type)
