"""Adds arrivals to the slots of every window."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, delete, select
from sqlalchemy.orm import Session

from scralign_service.store.database import BULKY
from scralign_service.telemetry.bulk import put_rows
from scralign_service.telemetry.tables import Arrival, Slot
from scralign_service.telemetry.tally import Count, Tally
from scralign_service.telemetry.windows import ALL_TIME, WINDOWS

SlotKey = tuple[int, int, int]  # series, seconds, start


def _one_device() -> bytes:
    tally = Tally()
    tally[Count.DEVICES] = 1
    return tally.pack()


ONE_DEVICE = _one_device()


def roll_up(series_ids: Collection[int], now: int, session: Session) -> None:
    connection = session.connection()
    taken = (
        delete(Arrival)
        .where(Arrival.series_id.in_(series_ids))
        .returning(Arrival.series_id, Arrival.time, Arrival.seen_before, Arrival.tally)
    )
    arrivals = connection.execute(taken, execution_options=BULKY).all()
    additions: defaultdict[SlotKey, list[bytes]] = defaultdict(list)
    for window in WINDOWS.values():
        earliest = window.start(now)
        for series_id, time, seen_before, tally in arrivals:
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
