"""A snapshot's report and contact sheet, made as `scralign dataset check` makes them."""

import tempfile
from typing import IO

from scralign_service.datasets.service import SNAPSHOTS_LOCK, get_dataset, stream_archive
from scralign_service.datasets.tables import Snapshot
from scralign_service.errors import TooLargeError
from scralign_service.learning.data import Checked, check_dataset
from scralign_service.learning.data.archive import ArchiveTooLargeError, Unpacked, unpack
from scralign_service.store.backend import Backend
from scralign_service.store.database import lock


def check_archive(backend: Backend, file: IO[bytes]) -> tuple[Unpacked, Checked]:
    settings = backend.settings
    with backend.scratch_folder() as folder:
        try:
            unpacked = unpack(
                file,
                folder,
                max_bytes=settings.max_unpacked_bytes,
                max_entries=settings.max_archive_entries,
            )
        except ArchiveTooLargeError as error:
            raise TooLargeError(str(error)) from error
        return unpacked, check_dataset(folder)


def keep_check(snapshot: Snapshot, checked: Checked) -> None:
    snapshot.errors, snapshot.warnings = checked.report.errors, checked.report.warnings
    snapshot.report, snapshot.contact_sheet = checked.report.model_dump(mode="json"), checked.sheet


def get_check(backend: Backend, name_or_sha256: str) -> Snapshot:
    """The snapshot, with its `report` and `contact_sheet`."""
    with backend.sessions() as session:
        snapshot = get_dataset(session, name_or_sha256)
        session.refresh(snapshot, ["report", "contact_sheet"])
    if snapshot.report is None:
        _check_stored(backend, snapshot)
    return snapshot


def _check_stored(backend: Backend, snapshot: Snapshot) -> None:
    with tempfile.TemporaryFile(dir=backend.scratch) as file:
        file.writelines(stream_archive(backend.storage, snapshot))
        _, checked = check_archive(backend, file)
    keep_check(snapshot, checked)
    with backend.sessions.begin() as session:
        lock(session, SNAPSHOTS_LOCK)
        if not (stored := session.get_one(Snapshot, snapshot.id)).deleted_at:
            keep_check(stored, checked)
