import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scralign_service.backend import Backend
from scralign_service.datasets.archive import unpack
from scralign_service.datasets.contents import inspect_contents
from scralign_service.datasets.tables import Snapshot
from scralign_service.errors import MissingError


def add_snapshot(backend: Backend, session: Session, name: str, file: IO[bytes]) -> Snapshot:
    with backend.scratch_folder() as folder:
        unpacked = unpack(file, folder, backend.settings)
        contents = inspect_contents(folder)
    file.seek(0)
    backend.storage.put("datasets", unpacked.sha256, file)
    snapshot = Snapshot(
        name=name,
        sha256=unpacked.sha256,
        size_bytes=unpacked.size_bytes,
        **dataclasses.asdict(contents),
    )
    session.add(snapshot)
    session.flush()
    return snapshot


def get_dataset(session: Session, name: str) -> Snapshot:
    newest_first = select(Snapshot).where(Snapshot.name == name).order_by(Snapshot.id.desc())
    if snapshot := session.scalar(newest_first.limit(1)):
        return snapshot
    raise MissingError(f"there is no data set named {name!r}")


def list_datasets(session: Session) -> Sequence[Snapshot]:
    newest = select(func.max(Snapshot.id)).group_by(Snapshot.name)
    query = select(Snapshot).where(Snapshot.id.in_(newest)).order_by(Snapshot.name)
    return session.scalars(query).all()


def check_out(backend: Backend, sha256: str, folder: Path) -> None:
    """Write a snapshot's files into `folder`."""
    with tempfile.TemporaryFile(dir=backend.scratch) as file:
        backend.storage.copy_to("datasets", sha256, file)
        unpack(file, folder, backend.settings)
