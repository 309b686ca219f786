"""Removes the files of deleted versions. Versions with equal content share a file."""

from datetime import datetime, timedelta

from sqlalchemy import delete, exists, or_, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from scralign_service.models.tables import Version
from scralign_service.store.backend import Backend
from scralign_service.store.database import Table, lock, now
from scralign_service.store.storage import Kind, Storage

# Downloads and backups that began before the deletion have this long to finish.
GRACE = timedelta(hours=1)

FILES_LOCK = "model files"
_FILES: dict[Kind, str] = {"models": "sha256", "pictures": "worst_fits_sha256"}
KEPT = or_(Version.deleted_at.is_(None), Version.purge_at.is_not(None))


class OrphanedFile(Table):
    """A stored file that no row named when `store.orphans` looked."""

    __tablename__ = "orphaned_files"

    kind: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    noted_at: Mapped[datetime]


def mark_deleted(version: Version) -> None:
    version.deleted_at, version.purge_at = now(), now() + GRACE


def keep_files(backend: Backend, sha256: str, picture_sha256: str | None) -> None:
    """Put off the purge of files that are about to be stored again, for a version yet to come."""
    same = or_(Version.sha256 == sha256, Version.worst_fits_sha256 == (picture_sha256 or ""))
    with backend.sessions.begin() as session:
        lock(session, FILES_LOCK)
        due = update(Version).where(same, Version.purge_at.is_not(None))
        session.execute(due.values(purge_at=now() + GRACE))
        session.execute(delete(OrphanedFile).where(OrphanedFile.key.in_([sha256, picture_sha256])))


def purge_files(backend: Backend) -> None:
    due = select(Version).where(Version.purge_at <= now()).limit(1)
    with backend.sessions() as session:
        while session.scalar(due) and not backend.stopping.is_set():
            lock(session, FILES_LOCK)
            if version := session.scalar(due):
                version.purge_at = None
                _delete_unshared(session, backend.storage, version)
            session.commit()


def _delete_unshared(session: Session, storage: Storage, version: Version) -> None:
    for kind, column in _FILES.items():
        key = getattr(version, column)
        if key and not session.scalar(
            select(exists().where(getattr(Version, column) == key, KEPT))
        ):
            storage.delete(kind, key)
