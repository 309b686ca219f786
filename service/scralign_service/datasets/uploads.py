"""From an uploaded zip to a snapshot. The zip is never in memory, nor are many of its images."""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from scralign_service.datasets.checks import check_archive, keep_check
from scralign_service.datasets.licences import combine_licences
from scralign_service.datasets.schemas import DatasetView, UploadForm, UploadView
from scralign_service.datasets.service import SNAPSHOTS_LOCK
from scralign_service.datasets.tables import LIVE, Snapshot
from scralign_service.errors import InvalidError
from scralign_service.learning.data import DatasetReport
from scralign_service.store.backend import Backend
from scralign_service.store.database import lock

MAX_PROBLEMS_IN_ANSWER = 1000


def add_snapshot(backend: Backend, form: UploadForm) -> UploadView:
    file = form.file.file
    unpacked, checked = check_archive(backend, file)
    report = checked.report.abridged(MAX_PROBLEMS_IN_ANSWER)
    if reason := _refusal(report, form.strict):
        raise InvalidError(reason, report=report.model_dump(mode="json"))
    licence = combine_licences(form.licence.replace("\r\n", "\n"), report.licence)
    upload = Snapshot(
        name=form.name,
        sha256=unpacked.sha256 if licence == report.licence else _hash(unpacked.sha256, licence),
        size_bytes=unpacked.size_bytes,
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
                keep_check(snapshot, checked)
                return UploadView(**dict(DatasetView.model_validate(snapshot)), report=report)


def _refusal(report: DatasetReport, strict: bool) -> str | None:
    if reason := report.refusal():
        return reason
    if strict and report.problems:
        count = report.errors + report.warnings
        return f"{report.problems[0]} (strict allows no problem, and there are {count})"
    return None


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
