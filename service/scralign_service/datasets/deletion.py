"""Deletes snapshots: first their rows' claim on the files, then the files."""

from collections.abc import Sequence

from sqlalchemy import exists, or_, select
from sqlalchemy.orm import Session

from scralign_service.datasets.service import SNAPSHOTS_LOCK, get_snapshots
from scralign_service.datasets.tables import LIVE, Snapshot
from scralign_service.errors import ConflictError
from scralign_service.jobs.tables import UNFINISHED, FurtherDataset, Job
from scralign_service.models.tables import Version
from scralign_service.store.backend import Backend
from scralign_service.store.database import lock, now


def delete_dataset(backend: Backend, name_or_sha256: str, *, force: bool) -> None:
    with backend.sessions.begin() as session:
        lock(session, SNAPSHOTS_LOCK)
        snapshots = get_snapshots(session, name_or_sha256)
        _require_unused(session, [snapshot.id for snapshot in snapshots], force)
        for snapshot in snapshots:
            snapshot.deleted_at, snapshot.report, snapshot.contact_sheet = now(), None, None
    purge_files(backend)


def _require_unused(session: Session, ids: Sequence[int], force: bool) -> None:
    roles = (Job.dataset_id, Job.validation_id, Job.backgrounds_id)
    is_further = Job.further_datasets.any(FurtherDataset.snapshot_id.in_(ids))
    uses_it = or_(is_further, *(role.in_(ids) for role in roles))
    if job_id := session.scalar(select(Job.id).where(uses_it, UNFINISHED).limit(1)):
        raise ConflictError(f"job {job_id} uses the data set; wait for it, or cancel it")
    trained = select(Version.model, Version.version).where(
        uses_it, Version.model == Job.model, Version.version == Job.version
    )
    if not force and (
        version := session.execute(trained.where(Version.deleted_at.is_(None))).first()
    ):
        raise ConflictError(
            f"{version.model}@{version.version} was trained on the data set, and could not be"
            " trained again; delete that version first, or use force"
        )


def purge_files(backend: Backend) -> None:
    """Workers also call this, to complete a deletion that a crash cut short."""
    pending = select(Snapshot.id).where(~LIVE, Snapshot.purged_at.is_(None))
    with backend.sessions() as session:
        ids = session.scalars(pending).all()
    for snapshot_id in ids:
        with backend.sessions.begin() as session:
            lock(session, SNAPSHOTS_LOCK)
            snapshot = session.get_one(Snapshot, snapshot_id)
            if not session.scalar(select(exists().where(LIVE, Snapshot.sha256 == snapshot.sha256))):
                backend.storage.delete("datasets", snapshot.sha256)
            snapshot.purged_at = now()
