"""What the service remembers of one device, and how a batch changes it."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Self

from scralign_service.telemetry.schemas import UsagePeriodView
from scralign_service.telemetry.screening import ScreenedBatch
from scralign_service.telemetry.tally import FAILURES, Count, Tally, figures
from scralign_service.telemetry.windows import HOUR

REMEMBERED_IDS = 32
REMEMBERED_SERIES = 4
KEPT_PERIODS = 72
MIN_RANKED_FRAMES = 30
NEVER = -1

_DIGEST_BYTES = 8


def period_figures(tally: Tally) -> dict[str, Any]:
    return {
        name: value
        for name, value in figures(tally).items()
        if name in UsagePeriodView.model_fields
    }


@dataclass
class DeviceState:
    """A row of `tables.Device`, without the ORM's cost."""

    installation: str
    model: str
    series_id: int
    last_seen: int
    first_seen: int
    period_start: int | None = None
    period_fps: float | None = None
    period_number: int = 0
    batches: int = 0
    device_name: str | None = None
    os: str | None = None
    thermal_state: str | None = None
    frames_since_face: int = 0
    notes: dict[str, Any] = field(default_factory=lambda: {"visits": {}, "failure": None})
    recent_ids: bytes = b""
    period_tally: bytes = b""

    @classmethod
    def first_seen_in(cls, installation: str, reading: ScreenedBatch, series_id: int) -> Self:
        return cls(installation, reading.batch.model, series_id, reading.time, reading.time)

    def remembers(self, batch_id: str) -> bool:
        return _digest(batch_id) in self.recent_ids

    def note_batch(self, reading: ScreenedBatch) -> None:
        batch = reading.batch
        self.recent_ids = (self.recent_ids + _digest(batch.id))[-REMEMBERED_IDS * _DIGEST_BYTES :]
        self.batches += 1
        self.last_seen = max(self.last_seen, reading.time)
        self.device_name = batch.device_name or self.device_name
        self.os = batch.os or self.os
        self.thermal_state = batch.thermal_state
        if reading.tally[Count.FACES]:
            self.frames_since_face = 0
        elif reading.tally[Count.FACE_COUNTED_FRAMES]:
            self.frames_since_face += round(reading.tally[Count.FRAMES])
        if batch.failure:
            failure, last = {"version": batch.version, "kind": batch.failure}, self.notes["failure"]
            if last and failure.items() <= last.items():
                reading.tally[FAILURES[batch.failure]] = 0  # it may fail again at each start
            self.notes["failure"] = {**failure, "time": reading.time}

    def visit(self, series_id: int, time: int) -> int:
        """Returns when it was last in this series."""
        visits: dict[str, int] = self.notes["visits"]
        before = visits.pop(str(series_id), NEVER)
        visits[str(series_id)] = max(before, time)
        if len(visits) > REMEMBERED_SERIES:
            del visits[next(iter(visits))]
        return before

    def add_frames(self, reading: ScreenedBatch, series_id: int) -> dict[str, Any] | None:
        """Returns the row of the usage period that this batch ends, if it ends one."""
        ended = None
        if self.period_start is not None and (
            series_id != self.series_id or reading.time >= self.period_start + HOUR
        ):
            ended = self._end_period()
        if self.period_start is None:
            self.period_start, self.series_id = self.last_seen, series_id
            self.notes["version"] = reading.batch.version
        tally = Tally.sum([self.period_tally])
        tally.values += reading.tally.values
        self.period_tally = tally.pack(stages=False)
        ranked = tally[Count.FRAMES] >= MIN_RANKED_FRAMES
        self.period_fps = 1e9 * tally.weight() / tally[Count.FRAME_NS] if ranked else None
        return ended

    def _end_period(self) -> dict[str, Any]:
        period = {
            "installation": self.installation,
            "model": self.model,
            "place": self.period_number % KEPT_PERIODS,
            "time": self.period_start,
            "version": self.notes["version"],
            **period_figures(Tally.sum([self.period_tally])),
        }
        self.period_number += 1
        self.period_start, self.period_tally = None, b""
        return period


def _digest(batch_id: str) -> bytes:
    return hashlib.blake2b(batch_id.encode(), digest_size=_DIGEST_BYTES).digest()
