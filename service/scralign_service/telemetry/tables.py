"""Times are Unix seconds by the service's clock, and tallies are packed (see `tally.py`)."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Double, ForeignKey, Index, Integer, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from scralign_service.store.database import Table, now, upsert

# Every change to these tables holds this lock, as most depend on what they read.
LOCK = "telemetry"

Big = Annotated[int, mapped_column(BigInteger)]
Real = Annotated[float, mapped_column(Double)]


class Receipt(Table):
    """The id of a counted batch whose device had no row to remember it in."""

    __tablename__ = "telemetry_receipts"

    id: Mapped[str] = mapped_column(primary_key=True)
    received_at: Mapped[datetime] = mapped_column(default=now, index=True)


class Series(Table):
    """One version under one set of labels."""

    __tablename__ = "telemetry_series"
    __table_args__ = (
        UniqueConstraint(
            "version_id",
            "device_type",
            "kernel_target",
            "runtime_version",
            "optimised",
            "simulated",
        ),
        {"sqlite_autoincrement": True},  # devices may still name one that was deleted
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("versions.id"))
    device_type: Mapped[str]
    kernel_target: Mapped[str]
    runtime_version: Mapped[str]
    optimised: Mapped[bool]
    simulated: Mapped[bool]
    first_seen: Mapped[Big]


class PendingBatch(Table):
    """A batch that has yet to be added to its slots."""

    __tablename__ = "telemetry_arrivals"

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    series_id: Mapped[int] = mapped_column(
        ForeignKey("telemetry_series.id", ondelete="CASCADE"), index=True
    )
    time: Mapped[Big]
    # When its device was last in this series. It counts as a device in any later slot.
    seen_before: Mapped[Big]
    tally: Mapped[bytes]


class Slot(Table):
    """The sum of a series' batches over a stretch of time."""

    __tablename__ = "telemetry_slots"

    series_id: Mapped[int] = mapped_column(
        ForeignKey("telemetry_series.id", ondelete="CASCADE"), primary_key=True
    )
    seconds: Mapped[Big] = mapped_column(primary_key=True)
    start: Mapped[Big] = mapped_column(primary_key=True)
    tally: Mapped[bytes]


class Device(Table):
    """An installation's use of one model.

    Every batch rewrites a row, so only the key is indexed, and the series is no foreign key.
    """

    __tablename__ = "telemetry_devices"

    installation: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    series_id: Mapped[int]
    last_seen: Mapped[Big]
    period_start: Mapped[Big | None]  # None until it has timed a frame
    period_fps: Mapped[Real | None]  # None while the usage period is too short to be ranked
    period_number: Mapped[Big]
    first_seen: Mapped[Big]
    batches: Mapped[Big]
    device_name: Mapped[str | None]
    os: Mapped[str | None]
    thermal_state: Mapped[str | None]
    frames_since_face: Mapped[Big]
    notes: Mapped[dict[str, Any]]  # see `device_state.py`, and for "uses" `votes.py`
    recent_ids: Mapped[bytes]
    period_tally: Mapped[bytes]


class UsagePeriod(Table):
    """Up to an hour of a device's use of one version. A device's newest overwrites its oldest."""

    __tablename__ = "telemetry_spells"

    installation: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[Big]
    version: Mapped[int]
    frames: Mapped[Big]
    fps: Mapped[Real]
    delivered_fps: Mapped[Real | None]
    p50_us: Mapped[Real]
    p95_us: Mapped[Real]
    p99_us: Mapped[Real]


class Vote(Table):
    """What a sampled device has shown of a version. It has no series, which a flood can use up."""

    __tablename__ = "telemetry_votes"
    __table_args__ = (Index(None, "version_id", "device_type", "simulated", "kind", "release"),)

    version_id: Mapped[int] = mapped_column(ForeignKey("versions.id"), primary_key=True)
    installation: Mapped[str] = mapped_column(primary_key=True)
    device_type: Mapped[str]
    simulated: Mapped[bool]
    release: Mapped[Real]
    kind: Mapped[str]
    failed: Mapped[bool]
    time: Mapped[Big]
    summaries: Mapped[bytes]  # of this version, and then of the others that it has run


class DeviceCount(Table):
    """One row, with the number of devices: counting them for each new one would be slow."""

    __tablename__ = "telemetry_census"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    devices: Mapped[Big]


# Building a statement takes longer than running it.
_STATEMENTS: dict[tuple[str, type[Table]], sa.Insert] = {}


def put_rows(
    connection: sa.Connection, table: type[Table], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Insert the rows, or replace those with their keys. Each has all but a generated column."""
    if not (rows := list(rows)):
        return
    key = (connection.dialect.name, table)
    if key not in _STATEMENTS:
        _STATEMENTS[key] = _statement(connection, table, list(rows[0]))
    if connection.dialect.name == "sqlite":
        connection.execute(_STATEMENTS[key], rows)
    else:
        document = json.dumps(rows, ensure_ascii=False, default=_postgresql_text)
        connection.execute(_STATEMENTS[key], {"rows": document})


def _statement(connection: sa.Connection, table: type[Table], names: list[str]) -> sa.Insert:
    statement, columns = upsert(connection, table), table.__table__.columns
    if connection.dialect.name != "sqlite":
        # The driver would send a message for each row, at twice the cost of one JSON document.
        document = sa.cast(sa.bindparam("rows", type_=sa.Text), sa.JSON)
        fields = (sa.column(name, columns[name].type) for name in names)
        records = sa.func.json_to_recordset(document).table_valued(*fields)
        statement = statement.from_select(names, sa.select(records.render_derived(with_types=True)))
    keys = [column for column in columns if column.primary_key]
    rest = {each.name: statement.excluded[each.name] for each in columns if not each.primary_key}
    return statement.on_conflict_do_update(index_elements=keys, set_=rest)


def _postgresql_text(value: bytes | datetime) -> str:
    return f"\\x{value.hex()}" if isinstance(value, bytes) else value.isoformat()
