"""Runs a version on one photo, which is not kept."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Query, Request

from scralign_service.auth.permissions import Reader
from scralign_service.dashboard.trial_picture import Trial, draw_trial
from scralign_service.errors import TooFrequentError
from scralign_service.http.body_limit import save_body
from scralign_service.http.decoding import decode
from scralign_service.http.dependencies import CurrentBackend
from scralign_service.http.schemas import Name, VersionNumber
from scralign_service.models.versions import get_version
from scralign_service.store.backend import Backend

router = APIRouter()

MAX_PHOTO_BYTES = 64 * 2**20
MAX_WAITING = 32  # each has its photo on the disk

_WAITING = anyio.Semaphore(MAX_WAITING)
_ONE_AT_A_TIME = anyio.CapacityLimiter(1)  # a decoded photo can take hundreds of megabytes


async def _readers_photo(
    _: Reader, request: Request, backend: CurrentBackend
) -> AsyncIterator[Path]:
    if not _WAITING.value:
        raise TooFrequentError(f"{MAX_WAITING} other photos are waiting; try again")
    async with _WAITING:
        with backend.scratch_folder() as folder:
            await save_body(request, folder / "photo", MAX_PHOTO_BYTES)
            yield folder / "photo"


@router.post("/models/{name}/{number}/trial")
async def try_version(
    photo: Annotated[Path, Depends(_readers_photo, scope="function")],
    backend: CurrentBackend,
    name: Name,
    number: VersionNumber,
    box: Annotated[tuple[float, float, float, float] | None, Query()] = None,
) -> Trial:
    """`box` is left, top, right and bottom, as fractions of the upright photo."""
    return await anyio.to_thread.run_sync(
        _run, backend, name, number, photo, box, limiter=_ONE_AT_A_TIME
    )


def _run(
    backend: Backend, name: str, number: int, photo: Path, box: tuple[float, ...] | None
) -> Trial:
    with backend.sessions() as session:
        sha256 = get_version(session, name, number).sha256
    model = photo.with_name("model")
    with model.open("wb") as file:
        backend.storage.copy_to("models", sha256, file)
    return decode("the photo", draw_trial, model, photo, box)
