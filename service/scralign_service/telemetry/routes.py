from fastapi import APIRouter

from scralign_service.auth.permissions import Admin, AdminOrDevice
from scralign_service.dependencies import CurrentBackend, Transaction
from scralign_service.schemas import Name
from scralign_service.telemetry import service
from scralign_service.telemetry.schemas import Batch, BatchResult, Summary

router = APIRouter(prefix="/v1/telemetry", tags=["telemetry"])


@router.post("")
def post_batch(
    _: AdminOrDevice, backend: CurrentBackend, session: Transaction, body: Batch
) -> BatchResult:
    counted = service.count_batch(session, body, backend.settings.max_label_sets)
    return BatchResult(duplicate=not counted)


@router.get("/summary")
def get_summary(_: Admin, session: Transaction, model: Name | None = None) -> Summary:
    return Summary(groups=service.summarise(session, model))
