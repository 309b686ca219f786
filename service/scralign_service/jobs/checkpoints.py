"""A training's state after each stage, kept in storage until its job has finished.

Training is deterministic and checks what it resumes from, so it does not matter which attempt
wrote a file. All are kept, so that an earlier one stands in for a damaged one.
"""

from pathlib import Path, PurePosixPath

from sqlalchemy import select

from scralign_service.jobs.tables import UNFINISHED, Job
from scralign_service.store.backend import Backend
from scralign_service.store.storage import Storage


def save(storage: Storage, job_id: str, file: Path) -> bool:
    """Returns whether no earlier attempt came this far."""
    key = f"{job_id}/{file.name}"
    is_new = not storage.exists("checkpoints", key)
    with file.open("rb") as content:
        storage.put("checkpoints", key, content)
    return is_new


def restore(storage: Storage, job_id: str, folder: Path) -> None:
    folder.mkdir()
    for key in storage.keys("checkpoints", job_id):
        with (folder / PurePosixPath(key).name).open("wb") as file:
            storage.copy_to("checkpoints", key, file)


def delete_unneeded(backend: Backend) -> None:
    # Listed before the jobs are, so that a job that begins meanwhile loses nothing.
    keys = backend.storage.keys("checkpoints")
    with backend.sessions() as session:
        unfinished = set(session.scalars(select(Job.id).where(UNFINISHED)))
    for key in keys:
        if PurePosixPath(key).parts[0] not in unfinished:
            backend.storage.delete("checkpoints", key)
