from datetime import date, datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from scralign_service.database import Table, now


class Receipt(Table):
    """The id of a batch that has been counted."""

    __tablename__ = "telemetry_receipts"

    id: Mapped[str] = mapped_column(primary_key=True)
    received_at: Mapped[datetime] = mapped_column(default=now, index=True)


class Series(Table):
    """One version under one set of labels."""

    __tablename__ = "telemetry_series"
    __table_args__ = (
        UniqueConstraint("version_id", "device_type", "kernel_target", "runtime_version"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("versions.id"))
    device_type: Mapped[str]
    kernel_target: Mapped[str]
    runtime_version: Mapped[str]


class DailyTimings(Table):
    """A series' frames on one day of the service's clock, since devices' clocks can be wrong."""

    __tablename__ = "telemetry_days"

    series_id: Mapped[int] = mapped_column(ForeignKey("telemetry_series.id"), primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    total_ns: Mapped[float]
    bucket_counts: Mapped[dict[str, Any]]

    @property
    def buckets(self) -> dict[int, int]:
        return {int(index): count for index, count in self.bucket_counts.items()}
