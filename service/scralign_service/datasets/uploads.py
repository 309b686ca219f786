"""From an uploaded zip to a snapshot. A hash fixes every byte of the zip that is stored."""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from scralign_service.datasets.checks import keep_check, process_zip
from scralign_service.datasets.contents import (
    MAX_PROBLEMS_IN_ANSWER,
    check_upload,
)
from scralign_service.datasets.schemas import DatasetView, UploadForm, UploadView
from scralign_service.datasets.service import SNAPSHOTS_LOCK
from scralign_service.datasets.tables import LIVE, Snapshot
from scralign_service.learning.samples.combining import combine_licences
from scralign_service.store.backend import Backend
from scralign_service.store.database import lock


def add_snapshot(backend: Backend, form: UploadForm) -> UploadView:
    file, settings = form.file.file, backend.settings
    limits = settings.max_unpacked_bytes, settings.max_archive_entries
    checked, packed = process_zip(backend, file, check_upload, *limits, form.strict)
    report = checked.report.abridged(MAX_PROBLEMS_IN_ANSWER)
    licence = combine_licences(form.licence.replace("\r\n", "\n"), report.licence)
    upload = Snapshot(
        name=form.name,
        sha256=packed.sha256 if licence == report.licence else _hash(packed.sha256, licence),
        size_bytes=packed.size_bytes,
        images=report.images,
        faces=report.faces,
        points=report.points,
        licence=licence,
    )
    while True:
        file.seek(0)
        backend.storage.put("datasets", upload.sha256, file)
        with backend.sessions.begin() as session:
            lock(session, SNAPSHOTS_LOCK)
            # The deletion of an equal snapshot may have taken the file since.
            if backend.storage.exists("datasets", upload.sha256):
                snapshot = _make_newest(session, upload)
                if snapshot.errors is None:
                    keep_check(snapshot, checked)
                return UploadView(**dict(DatasetView.model_validate(snapshot)), report=report)


def _hash(files_sha256: str, licence: str | None) -> str:
    """Covers a stated licence too, so that one hash never stands for two sets of terms."""
    return hashlib.sha256(f"{files_sha256}\n{licence}".encode()).hexdigest()


def _make_newest(session: Session, upload: Snapshot) -> Snapshot:
    """An upload that is repeated, as after a lost answer, adds nothing."""
    named = select(Snapshot).where(LIVE, Snapshot.name == upload.name)
    newest = session.scalar(named.order_by(Snapshot.id.desc()).limit(1))
    if newest and newest.sha256 == upload.sha256:
        return newest
    session.add(upload)
    session.flush()
    return upload
