"""The stretches of time that can be asked for. Each is stored at a resolution of its own.

So a query reads at most 60 rows for a series, and a series never has more than 196.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from sqlalchemy import Connection, delete, select
from sqlalchemy.orm import Session

from scralign_service.store.database import BULKY, now
from scralign_service.telemetry.tables import PendingBatch, Slot, put_rows
from scralign_service.telemetry.tally import Count, Tally

MINUTE, HOUR, DAY = 60, 3600, 86_400

WindowName = Literal["hour", "day", "week", "month", "year", "all"]


class Window(NamedTuple):
    slot_seconds: int
    slot_count: int

    def slot(self, time: int) -> int:
        """When the slot that holds this Unix time starts."""
        return time - time % self.slot_seconds

    def start(self, now: int) -> int:
        return self.slot(now) - (self.slot_count - 1) * self.slot_seconds


ALL_TIME = Window(2**40, 1)
WINDOWS: dict[WindowName, Window] = {
    "hour": Window(MINUTE, 60),
    "day": Window(HOUR, 24),
    "week": Window(6 * HOUR, 28),
    "month": Window(DAY, 30),
    "year": Window(7 * DAY, 53),
    "all": ALL_TIME,
}


def unix_now() -> int:
    return int(now().timestamp())


SlotKey = tuple[int, int, int]  # series, seconds, start


def _one_device() -> bytes:
    tally = Tally()
    tally[Count.DEVICES] = 1
    return tally.pack()


ONE_DEVICE = _one_device()


def roll_up(series_ids: Collection[int], now: int, session: Session) -> None:
    """Add pending batches to the slots of every window."""
    connection = session.connection()
    taken = (
        delete(PendingBatch)
        .where(PendingBatch.series_id.in_(series_ids))
        .returning(
            PendingBatch.series_id, PendingBatch.time, PendingBatch.seen_before, PendingBatch.tally
        )
    )
    pending = connection.execute(taken, execution_options=BULKY).all()
    additions: defaultdict[SlotKey, list[bytes]] = defaultdict(list)
    for window in WINDOWS.values():
        earliest = window.start(now)
        for series_id, time, seen_before, tally in pending:
            if time >= earliest:
                start = window.slot(time)
                parts = additions[series_id, window.slot_seconds, start]
                parts.append(tally)
                if seen_before < start:
                    parts.append(ONE_DEVICE)
    add_to_slots(connection, additions)


def add_to_slots(connection: Connection, additions: Mapping[SlotKey, Iterable[bytes]]) -> None:
    series_ids, lengths, starts = ({key[part] for key in additions} for part in range(3))
    existing = select(Slot.series_id, Slot.seconds, Slot.start, Slot.tally).where(
        Slot.series_id.in_(series_ids), Slot.seconds.in_(lengths), Slot.start.in_(starts)
    )
    stored = {
        row[:3]: row[3] for row in connection.execute(existing, execution_options=BULKY).all()
    }
    rows = []
    for key, parts in additions.items():
        series_id, seconds, start = key
        tally = Tally.sum([stored.get(key, b""), *parts])
        packed = tally.pack(stages=seconds == ALL_TIME.slot_seconds)
        rows.append({"series_id": series_id, "seconds": seconds, "start": start, "tally": packed})
    put_rows(connection, Slot, rows)
