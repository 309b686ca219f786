"""Has zips checked in a child process, and brings earlier releases' snapshots up to date."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TypeVar

from sqlalchemy import update

from scralign_service.datasets import contents
from scralign_service.datasets.service import SNAPSHOTS_LOCK, get_dataset, stream_archive
from scralign_service.datasets.tables import LIVE, Snapshot
from scralign_service.errors import MissingError
from scralign_service.http.decoding import decode
from scralign_service.learning.data import Checked
from scralign_service.store.backend import Backend
from scralign_service.store.database import lock

# Unpacking gigabytes onto a slow disk shows no progress meanwhile.
MAX_SILENT_SECONDS = 1800

T = TypeVar("T")

_ONE_STORED_AT_A_TIME = threading.Lock()


def process_zip(
    backend: Backend, file: IO[bytes], function: Callable[..., T], *arguments: object
) -> T:
    """One of the functions of `contents`, which may rewrite the file."""
    file.fileno()  # moves an upload that is spooled in memory to the disk
    file.flush()
    with backend.scratch_folder() as folder:
        result = decode(
            "file",
            function,
            folder,
            *arguments,
            file=file,
            max_bytes=backend.settings.max_check_memory_bytes,
            max_silent_seconds=MAX_SILENT_SECONDS,
        )
    # The child has moved the position. Only a seek from the end is sure to ask the system for it.
    file.seek(0, os.SEEK_END)
    return result


def keep_check(snapshot: Snapshot, checked: Checked) -> None:
    snapshot.errors, snapshot.warnings = checked.report.errors, checked.report.warnings
    snapshot.report, snapshot.contact_sheet = checked.report.model_dump(mode="json"), checked.sheet


def get_check(backend: Backend, name_or_sha256: str) -> Snapshot:
    """The snapshot, with its `report` and `contact_sheet`."""
    with backend.sessions() as session:
        snapshot = get_dataset(session, name_or_sha256)
        session.refresh(snapshot, ["report", "contact_sheet"])
    if snapshot.report is None:
        with _fetched(backend, snapshot) as file:
            checked = process_zip(backend, file, contents.check_stored)
        keep_check(snapshot, checked)
        with backend.sessions.begin() as session:
            lock(session, SNAPSHOTS_LOCK)
            if not (stored := session.get_one(Snapshot, snapshot.id)).deleted_at:
                keep_check(stored, checked)
    return snapshot


def get_downloadable(backend: Backend, name_or_sha256: str) -> Snapshot:
    """The snapshot, once its zip holds nothing that its hash does not cover."""
    with backend.sessions() as session:
        snapshot = get_dataset(session, name_or_sha256)
    if snapshot.may_hold_hidden_files:
        with _fetched(backend, snapshot) as file:
            if process_zip(backend, file, contents.drop_hidden_files):
                file.seek(0)
                backend.storage.put("datasets", snapshot.sha256, file)
        with backend.sessions.begin() as session:
            lock(session, SNAPSHOTS_LOCK)
            same = update(Snapshot).where(LIVE, Snapshot.sha256 == snapshot.sha256)
            if not session.scalar(same.values(may_hold_hidden_files=False).returning(Snapshot.id)):
                backend.storage.delete("datasets", snapshot.sha256)
                raise MissingError(f"the data set {name_or_sha256!r} has just been deleted")
    return snapshot


@contextmanager
def _fetched(backend: Backend, snapshot: Snapshot) -> Iterator[IO[bytes]]:
    with _ONE_STORED_AT_A_TIME, tempfile.TemporaryFile(dir=backend.scratch) as file:
        file.writelines(stream_archive(backend.storage, snapshot))
        yield file
