"""Removes what killed processes leave: scratch folders, and stored files that no row names.

A file is stored before its row is written, so one without a row may be about to get it. It is
first only noted, and goes if it still has none after the grace period.
"""

from datetime import timedelta

from sqlalchemy import Select, delete, exists, select
from sqlalchemy.orm import Session

from scralign_service.datasets.service import SNAPSHOTS_LOCK
from scralign_service.datasets.tables import LIVE, Snapshot
from scralign_service.jobs.tables import UNFINISHED, Job
from scralign_service.models.purging import FILES_LOCK, GRACE, KEPT, OrphanedFile
from scralign_service.models.tables import Version
from scralign_service.store.backend import Backend
from scralign_service.store.database import lock, now, upsert
from scralign_service.store.scratch import remove_abandoned
from scralign_service.store.storage import Kind

_KEYS_IN_USE: dict[Kind, tuple[Select[str | None], str]] = {
    "datasets": (select(Snapshot.sha256).where(LIVE), SNAPSHOTS_LOCK),
    "models": (select(Version.sha256).where(KEPT), FILES_LOCK),
    "pictures": (select(Version.worst_fits_sha256).where(KEPT), FILES_LOCK),
}


def remove_orphans(backend: Backend, grace: timedelta = GRACE) -> None:
    remove_abandoned(backend.scratch.parent)
    backend.storage.remove_abandoned_drafts()
    for kind, (in_use, lock_name) in _KEYS_IN_USE.items():
        stored = set(backend.storage.keys(kind))
        with backend.sessions() as session:
            noted = session.scalars(select(OrphanedFile.key).filter_by(kind=kind)).all()
            suspects = stored.difference(session.scalars(in_use)).union(noted)
        for key in suspects:
            if backend.stopping.is_set():
                return
            with backend.sessions.begin() as session:
                lock(session, lock_name)
                used = session.scalar(in_use.where(in_use.selected_columns[0] == key).limit(1))
                if not used and key in stored:
                    if not _is_overdue(session, kind, key, grace):
                        continue
                    backend.storage.delete(kind, key)
                session.execute(delete(OrphanedFile).filter_by(kind=kind, key=key))


def _is_overdue(session: Session, kind: Kind, key: str, grace: timedelta) -> bool:
    note = upsert(session, OrphanedFile).values(kind=kind, key=key, noted_at=now())
    session.execute(note.on_conflict_do_nothing())
    noted_at = session.get_one(OrphanedFile, (kind, key)).noted_at
    # A job that has stored its model waits out any outage to publish it.
    may_publish = exists().where(UNFINISHED, Job.started_at <= noted_at)
    if kind != "datasets" and session.scalar(select(may_publish)):
        return False
    return noted_at + grace <= now()
