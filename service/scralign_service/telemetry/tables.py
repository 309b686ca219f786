"""Times are Unix seconds by the service's clock, and tallies are packed (see `tally.py`)."""

from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import BigInteger, Double, ForeignKey, Integer, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from scralign_service.store.database import Table, now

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


class Arrival(Table):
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
    spell_start: Mapped[Big | None]  # None until it has timed a frame
    spell_fps: Mapped[Real | None]  # None while the spell is too short to be ranked
    spell_number: Mapped[Big]
    first_seen: Mapped[Big]
    batches: Mapped[Big]
    os: Mapped[str | None]
    thermal_state: Mapped[str | None]
    notes: Mapped[dict[str, Any]]  # "visits", "version", "failure": see `device_memory.py`
    recent_ids: Mapped[bytes]
    spell_tally: Mapped[bytes]


class Spell(Table):
    """Up to an hour of a device's use of one version. A device's spells overwrite its oldest."""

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


class Census(Table):
    """One row, with the number of devices: counting them for each new one would be slow."""

    __tablename__ = "telemetry_census"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    devices: Mapped[Big]
