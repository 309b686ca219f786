from collections.abc import Iterator, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scralign_service.datasets.tables import LIVE, Snapshot
from scralign_service.errors import MissingError
from scralign_service.http.paging import PageRequest, paginate
from scralign_service.store.storage import Storage

# Held while a snapshot is added, deleted or given to a job.
SNAPSHOTS_LOCK = "snapshots"


def get_dataset(session: Session, name_or_sha256: str) -> Snapshot:
    return get_snapshots(session, name_or_sha256, limit=1)[0]


def get_snapshots(
    session: Session, name_or_sha256: str, limit: int | None = None
) -> Sequence[Snapshot]:
    """The newest first. The hash is tried first, so that no name can stand in for one."""
    for column in (Snapshot.sha256, Snapshot.name):
        query = select(Snapshot).where(LIVE, column == name_or_sha256).order_by(Snapshot.id.desc())
        if snapshots := session.scalars(query.limit(limit)).all():
            return snapshots
    raise MissingError(f"there is no data set named {name_or_sha256!r}")


def list_datasets(session: Session, page: PageRequest) -> tuple[list[Snapshot], str | None]:
    newest = select(func.max(Snapshot.id)).where(LIVE).group_by(Snapshot.name)
    return paginate(session, select(Snapshot).where(Snapshot.id.in_(newest)), page, Snapshot.name)


def list_snapshots(
    session: Session, name: str, page: PageRequest
) -> tuple[list[Snapshot], str | None]:
    query = select(Snapshot).where(LIVE, Snapshot.name == get_dataset(session, name).name)
    return paginate(session, query, page, Snapshot.id, descending=True)


def stream_archive(storage: Storage, snapshot: Snapshot) -> Iterator[bytes]:
    try:
        return storage.chunks("datasets", snapshot.sha256)
    except FileNotFoundError:
        raise MissingError(
            f"the files of the data set {snapshot.name!r} are not in storage; upload it again"
        ) from None
