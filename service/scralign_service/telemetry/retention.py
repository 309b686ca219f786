"""Deletes what is too old, and makes room after a flood of made-up labels or devices.

Searching takes no lock. It yields changes, each small enough for one short transaction.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Select, and_, delete, func, or_, select, update
from sqlalchemy.orm import Session

from scralign_service.models.tables import Version
from scralign_service.store.backend import Backend
from scralign_service.telemetry.queries import select_series
from scralign_service.telemetry.schemas import Selection
from scralign_service.telemetry.series import HAS_OWN_LABELS, Labels, SeriesIndex
from scralign_service.telemetry.tables import (
    Device,
    DeviceCount,
    PendingBatch,
    Receipt,
    Series,
    Slot,
    UsagePeriod,
    Vote,
)
from scralign_service.telemetry.tally import Count, Tally
from scralign_service.telemetry.windows import (
    ALL_TIME,
    DAY,
    HOUR,
    MINUTE,
    WINDOWS,
    SlotKey,
    add_to_slots,
    roll_up,
)

RECEIPT_SECONDS = 7 * DAY
MAX_RECEIPTS = 1_000_000
DEVICE_SECONDS = 90 * DAY
# Where a limit is reached, what has reported so little for so long gives up its place.
UNUSED_DEVICE_SECONDS = HOUR
UNUSED_SERIES_SECONDS = 10 * MINUTE
UNUSED_SERIES_BATCHES = 2

Change = Callable[[Session], object]
T = TypeVar("T")


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def read_column(backend: Backend, query: Select[Any]) -> Sequence[Any]:
    with backend.sessions() as session:
        return session.scalars(query).all()


def overdue_changes(backend: Backend, now: int) -> Iterator[Change]:
    for search in (_old_slots, _old_receipts, _old_devices, _old_votes, _unused_series):
        yield from search(backend, now)
    deleted = select(Series.id).join(Version).where(Version.deleted_at.is_not(None))
    yield from _erase_series(read_column(backend, deleted))


def erasure(backend: Backend, selection: Selection) -> Iterator[Change]:
    """The selected series and their devices, with any device of the model whose series is gone."""
    selected = select_series(selection, Series.id)
    orphaned = (Device.model == selection.model) & Device.series_id.not_in(select(Series.id))
    yield from _erase_devices(backend, Device.series_id.in_(selected) | orphaned)
    yield from _erase_series(read_column(backend, selected))
    versions = select(Version.id).where(Version.model == selection.model)
    if selection.version:
        versions = versions.where(Version.version == selection.version)
    votes: ColumnElement[bool] = Vote.version_id.in_(versions)
    if selection.device_type:
        votes &= Vote.device_type == selection.device_type
    yield from _erase_votes(backend, votes)


def _erase_series(series_ids: Sequence[int]) -> Iterator[Change]:
    for some in chunks(series_ids, 8):
        yield partial(_delete, Series, Series.id.in_(some))


def _delete(table: type[Any], condition: ColumnElement[bool], session: Session) -> None:
    session.connection().execute(delete(table).where(condition))


def _old_slots(backend: Backend, now: int) -> Iterator[Change]:
    old = or_(
        *(
            and_(Slot.seconds == window.slot_seconds, Slot.start < window.start(now))
            for window in WINDOWS.values()
        )
    )
    for some in chunks(read_column(backend, select(Slot.series_id).where(old).distinct()), 32):
        yield partial(_delete, Slot, Slot.series_id.in_(some) & old)


def _old_receipts(backend: Backend, now: int) -> Iterator[Change]:
    newest_first = select(Receipt.received_at).order_by(Receipt.received_at.desc())
    past_limit = read_column(backend, newest_first.offset(MAX_RECEIPTS).limit(1))
    cutoff = max([datetime.fromtimestamp(now - RECEIPT_SECONDS, UTC), *past_limit])
    old = select(Receipt.id).where(Receipt.received_at <= cutoff).limit(500)
    while ids := read_column(backend, old):
        yield partial(_delete, Receipt, Receipt.id.in_(ids))


def _old_devices(backend: Backend, now: int) -> Iterator[Change]:
    old = Device.last_seen < now - DEVICE_SECONDS
    if sum(read_column(backend, select(DeviceCount.devices))) >= backend.settings.max_devices:
        old |= (Device.batches == 1) & (Device.last_seen < now - UNUSED_DEVICE_SECONDS)
    yield from _erase_devices(backend, old)


def _old_votes(backend: Backend, _now: int) -> Iterator[Change]:
    deleted = select(Version.id).where(Version.deleted_at.is_not(None))
    has_device = select(Device.model).where(Device.installation == Vote.installation).exists()
    yield from _erase_votes(backend, Vote.version_id.in_(deleted) | ~has_device)


def _erase_votes(backend: Backend, condition: ColumnElement[bool]) -> Iterator[Change]:
    for some in chunks(read_column(backend, select(Vote.installation).where(condition)), 500):
        yield partial(_delete, Vote, Vote.installation.in_(some) & condition)


def _erase_devices(backend: Backend, condition: ColumnElement[bool]) -> Iterator[Change]:
    for some in chunks(read_column(backend, select(Device.installation).where(condition)), 100):
        yield partial(_delete_devices, Device.installation.in_(some) & condition)


def _delete_devices(condition: ColumnElement[bool], session: Session) -> None:
    connection = session.connection()
    gone = connection.execute(
        delete(Device).where(condition).returning(Device.installation, Device.model)
    ).all()
    for model in {device.model for device in gone}:
        installations = [device.installation for device in gone if device.model == model]
        _delete(
            UsagePeriod,
            UsagePeriod.installation.in_(installations) & (UsagePeriod.model == model),
            session,
        )
    connection.execute(update(DeviceCount).values(devices=DeviceCount.devices - len(gone)))


def _unused_series(backend: Backend, now: int) -> Iterator[Change]:
    full = select(Series.version_id).where(HAS_OWN_LABELS).group_by(Series.version_id)
    full = full.having(func.count() >= backend.settings.max_label_sets)
    totals = (
        select(Series, Slot.tally)
        .join(Slot)
        .where(
            Series.version_id.in_(full),
            HAS_OWN_LABELS,
            Series.first_seen < now - UNUSED_SERIES_SECONDS,
            Series.id.not_in(select(PendingBatch.series_id)),
            Slot.seconds == ALL_TIME.slot_seconds,
        )
    )
    with backend.sessions() as session:
        unused = [
            series.id
            for series, tally in session.execute(totals)
            # Timings from before batches were counted have a count of 0.
            if 0 < Tally.sum([tally])[Count.BATCHES] <= UNUSED_SERIES_BATCHES
        ]
    for some in chunks(unused, 32):
        yield partial(_merge_into_overflow, some, now)


def _merge_into_overflow(series_ids: Sequence[int], now: int, session: Session) -> None:
    connection = session.connection()
    roll_up(series_ids, now, session)
    unused = session.scalars(select(Series).where(Series.id.in_(series_ids))).all()
    labels = [Labels.of(series.version_id, series).overflowed() for series in unused]
    index = SeriesIndex(connection, labels, limit=0)
    merged_ids = {
        series.id: index.id_for(each, series.first_seen)
        for series, each in zip(unused, labels, strict=True)
    }
    additions: defaultdict[SlotKey, list[bytes]] = defaultdict(list)
    for slot in connection.execute(select(Slot).where(Slot.series_id.in_(merged_ids))):
        additions[merged_ids[slot.series_id], slot.seconds, slot.start].append(slot.tally)
    add_to_slots(connection, additions)
    _delete(Series, Series.id.in_(merged_ids), session)
