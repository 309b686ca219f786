"""From a request's body to a version. The file is never in the API's memory."""

from pathlib import Path

import anyio
from fastapi import Request

from scralign._protocol import MAX_MODEL_BYTES
from scralign_service.http.body_limit import save_body
from scralign_service.http.decoding import decode
from scralign_service.models.metadata import inspect_model
from scralign_service.models.publishing import StoredModel, add_version
from scralign_service.models.purging import keep_files
from scralign_service.models.tables import Version
from scralign_service.models.versions import live_versions, lock_model, with_metadata
from scralign_service.store.backend import Backend

_ONE_AT_A_TIME = anyio.CapacityLimiter(1)


async def receive_version(
    request: Request, backend: Backend, name: str, actor: str
) -> tuple[Version, bool]:
    """The version and whether it is new: the same file again, as in a retry, adds none."""
    with backend.scratch_folder() as folder:
        file = folder / "model"
        await save_body(request, file, min(MAX_MODEL_BYTES, backend.settings.max_upload_bytes))
        return await anyio.to_thread.run_sync(
            _add_file, backend, name, file, actor, limiter=_ONE_AT_A_TIME
        )


def _add_file(backend: Backend, name: str, file: Path, actor: str) -> tuple[Version, bool]:
    sha256, needed_runtime, metadata = decode("the body", inspect_model, file)
    size_bytes, provenance = file.stat().st_size, metadata.provenance
    stored = StoredModel(
        sha256=sha256,
        size_bytes=size_bytes,
        worst_fits_sha256=None,
        needed_runtime=needed_runtime,
        licence=metadata.licence,
        report=metadata.report | {"size_bytes": size_bytes},
    )
    lineage = {
        "uploaded_by": actor,
        "scralign_version": provenance.get("scralign"),
        "recipe": {key: provenance.get(key) for key in ("preset", "seed", "settings")},
        "provenance": provenance,
    }
    keep_files(backend, sha256, None)
    with file.open("rb") as content:
        backend.storage.put("models", sha256, content)
    with backend.sessions.begin() as session:
        lock_model(session, name)
        query = with_metadata(live_versions(name)).where(Version.sha256 == sha256)
        if same := session.scalar(query):
            return same, False
        return add_version(session, name, stored, lineage), True
