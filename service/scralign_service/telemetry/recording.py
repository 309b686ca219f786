"""Stores a group of batches in one transaction, each exactly once.

A device sends one batch at a time and repeats it until it is acknowledged, so its own row need
only remember its last few ids. Other batches leave a receipt.
"""

from collections.abc import Sequence
from dataclasses import fields
from enum import Enum, auto
from typing import Any

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.orm import Session

from scralign_service.models.tables import Version
from scralign_service.settings import Settings
from scralign_service.store.database import now
from scralign_service.telemetry.device_state import DeviceState
from scralign_service.telemetry.screening import ScreenedBatch
from scralign_service.telemetry.series import Labels, SeriesIndex
from scralign_service.telemetry.tables import (
    Device,
    DeviceCount,
    PendingBatch,
    Receipt,
    UsagePeriod,
    put_rows,
)
from scralign_service.telemetry.tally import Count
from scralign_service.telemetry.votes import Release, VoteWriter

# Building a statement takes longer than running it.
_VERSIONS = select(Version.model, Version.version, Version.id, Version.released_at).where(
    Version.model.in_(bindparam("model")),
    Version.version.in_(bindparam("version")),
    Version.deleted_at.is_(None),
)
_RECEIPTS = select(Receipt.id).where(Receipt.id.in_(bindparam("id")))
_DEVICES = select(*(getattr(Device, field.name) for field in fields(DeviceState))).where(
    Device.installation.in_(bindparam("installation"))
)


class BatchOutcome(Enum):
    COUNTED = auto()
    DUPLICATE = auto()
    NO_SUCH_VERSION = auto()


def record(
    session: Session, readings: Sequence[ScreenedBatch], settings: Settings
) -> list[BatchOutcome]:
    """The caller holds the telemetry lock."""
    writer = _GroupWriter(session.connection(), readings, settings)
    outcomes = [writer.enter(reading) for reading in readings]
    writer.save()
    return outcomes


class _GroupWriter:
    """Reads what a group needs in a few queries, and writes what it changed in a few more."""

    def __init__(
        self, connection: Connection, readings: Sequence[ScreenedBatch], settings: Settings
    ) -> None:
        batches = [reading.batch for reading in readings]
        self._connection = connection
        self._max_devices = settings.max_devices

        wanted = {
            field: list({getattr(batch, field) for batch in batches} - {None})
            for field in ("model", "version", "id", "installation")
        }
        versions = connection.execute(_VERSIONS, wanted).all()
        self._version_ids = {(name, number): id for name, number, id, _ in versions}
        self._releases = {id: Release.of(id, released_at) for *_, id, released_at in versions}
        self._votes = VoteWriter(connection, readings)
        labels = [
            Labels.of(self._version_ids.get((batch.model, batch.version), 0), batch)
            for batch in batches
        ]
        self._series = SeriesIndex(connection, labels, settings.max_label_sets)

        self._receipts = set(connection.scalars(_RECEIPTS, wanted).all())
        devices = (DeviceState(*row) for row in connection.execute(_DEVICES, wanted).all())
        self._devices: dict[tuple[str | None, str], DeviceState] = {
            (device.installation, device.model): device for device in devices
        }

        self._device_count: int | None = None
        self._new_receipts: list[str] = []
        self._pending: list[dict[str, Any]] = []
        self._changed_devices: set[tuple[str, str]] = set()
        self._periods: dict[tuple[str, str, int], dict[str, Any]] = {}

    def enter(self, reading: ScreenedBatch) -> BatchOutcome:
        batch = reading.batch
        version_id = self._version_ids.get((batch.model, batch.version))
        if version_id is None:
            return BatchOutcome.NO_SUCH_VERSION
        device = self._devices.get((batch.installation, batch.model))
        if batch.id in self._receipts or (device and device.remembers(batch.id)):
            return BatchOutcome.DUPLICATE
        series_id = self._series.id_for(Labels.of(version_id, batch), reading.time)
        if device is None:
            # Even if it gets a row now: a flood of made-up devices can cost it that row.
            self._receipts.add(batch.id)
            self._new_receipts.append(batch.id)
            device = self._admit(reading, series_id)
        seen_before = self._update(device, reading, series_id) if device else reading.time
        if device:
            self._votes.enter(device.notes, reading, self._releases[version_id])
        self._pending.append(
            {
                "series_id": series_id,
                "time": reading.time,
                "seen_before": seen_before,
                "tally": reading.tally.pack(),
            }
        )
        return BatchOutcome.COUNTED

    def _admit(self, reading: ScreenedBatch, series_id: int) -> DeviceState | None:
        installation = reading.batch.installation
        if installation is None:
            return None
        if self._device_count is None:
            self._device_count = self._connection.scalar(select(DeviceCount.devices)) or 0
        if self._device_count >= self._max_devices:
            return None
        self._device_count += 1
        device = DeviceState.first_seen_in(installation, reading, series_id)
        self._devices[installation, device.model] = device
        return device

    def _update(self, device: DeviceState, reading: ScreenedBatch, series_id: int) -> int:
        self._changed_devices.add((device.installation, device.model))
        device.note_batch(reading)
        if not reading.tally[Count.FRAMES]:
            return reading.time
        if period := device.add_frames(reading, series_id):
            self._periods[device.installation, device.model, period["place"]] = period
        return device.visit(series_id, reading.time)

    def save(self) -> None:
        connection = self._connection
        put_rows(connection, PendingBatch, self._pending)
        time = now()
        put_rows(
            connection, Receipt, ({"id": id, "received_at": time} for id in self._new_receipts)
        )
        if self._device_count is not None:
            put_rows(connection, DeviceCount, [{"id": 1, "devices": self._device_count}])
        put_rows(connection, Device, (vars(self._devices[key]) for key in self._changed_devices))
        put_rows(connection, UsagePeriod, self._periods.values())
        self._votes.save()
