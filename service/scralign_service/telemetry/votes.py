"""What each device has shown of each version, and the sample of devices that vote on it.

A device's row keeps its use of its last few versions. Only the sampled devices also have a row of
`tables.Vote`, so judging a version takes no longer in a larger fleet.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from scralign_service.telemetry.screening import ScreenedBatch
from scralign_service.telemetry.tables import Vote, put_rows
from scralign_service.telemetry.tally import ALIGNMENT, DETECTION, MIDDLES_NS, Count, Tally

SAMPLE_SIZE = 50  # of each kind, for each version and device type
KEPT_VERSIONS = 3
MIN_FRAMES = 200
KEPT_TIMINGS = 8
MIN_TIMING_FRAMES = 50  # smaller batches are joined into one timing
FEW_FACES = 0.25  # of those that the device usually finds
EMPTY_SCENE = 0.25  # the share of frames with a face
INTERRUPTED = 4  # times the usual frame

# A tracker searches less in each frame while it has a face, so empty scenes are timed apart.
TIMINGS = {
    "fit": "fitting a face",
    "search": "searching for faces",
    "empty_search": "searching an empty scene",
    "frame": "a frame",
    "empty_frame": "a frame with no face",
}
# A stored format. Timings are in microseconds, and NaN where there are too few frames.
SUMMARY = np.dtype(
    [("version", "<i4")]
    + [(name, "<f4") for name in TIMINGS]
    + [(name, "<f4") for name in ("batches", "watched", "faces", "lost", "longest_gap")]
)


class Kind(StrEnum):
    """Each has a sample of its own, so that no flood of new devices crowds out the known ones."""

    KNOWN = "known"  # it has run another version
    NEW = "new"
    FAILED = "failed"


class Release(NamedTuple):
    """A version's latest entry into any channel, at a Unix time that is 0 if there was none."""

    version_id: int
    time: float

    @classmethod
    def of(cls, version_id: int, released_at: datetime | None) -> "Release":
        return cls(version_id, released_at.timestamp() if released_at else 0)


@dataclass
class VersionUse:
    """One device's use of one version since one release. It is stored as JSON."""

    release: float
    sampled_as: str | None = None
    passed_over: bool = False
    failed: bool = False
    frames: float = 0
    timings: dict[str, list[list[float]]] = field(default_factory=dict)  # [frames, microseconds]
    # These are of the batches that counted faces. A gap is a run of batches with few.
    batches: int = 0
    watched: float = 0
    faces: float = 0
    lost: float = 0
    gap: int = 0
    longest_gap: int = 0

    def add(self, reading: ScreenedBatch) -> None:
        tally = reading.tally
        if tally[Count.FRAMES]:
            self.failed = False
            self.frames += tally[Count.FRAMES]
            for name, frames, microseconds in _timings(tally):
                self._add_timing(name, frames, microseconds)
        if tally[Count.FACE_COUNTED_FRAMES]:
            self._add_faces(tally)
        # A failed download is more often the network's fault than the model's.
        self.failed |= reading.batch.failure in ("load", "incompatible")

    def _add_timing(self, name: str, frames: float, microseconds: float) -> None:
        timings = self.timings.setdefault(name, [])
        if timings and timings[-1][0] < MIN_TIMING_FRAMES:
            earlier_frames, earlier = timings.pop()
            frames += earlier_frames
            microseconds *= (earlier / microseconds) ** (earlier_frames / frames)
        timings.append([round(frames), round(microseconds, 2)])
        del timings[:-KEPT_TIMINGS]

    def _add_faces(self, tally: Tally) -> None:
        watched, faces = tally[Count.FACE_COUNTED_FRAMES], tally[Count.FACES]
        few = not faces or faces * self.watched < FEW_FACES * self.faces * watched
        self.gap = self.gap + 1 if few else 0
        self.longest_gap = max(self.longest_gap, self.gap)
        self.batches += 1
        self.watched += watched
        self.faces += faces
        self.lost += tally[Count.FACES_LOST]

    def summary(self, version: int) -> tuple[float, ...]:
        counts = self.batches, self.watched, self.faces, self.lost, self.longest_gap
        return version, *map(self._time, TIMINGS), *counts

    def _time(self, name: str) -> float:
        """The lower quartile: heat and other programs only ever slow a device down."""
        timings = [each for each in self.timings.get(name, ()) if each[0] >= MIN_TIMING_FRAMES]
        if sum(frames for frames, _ in timings) < MIN_FRAMES:
            return math.nan
        return sorted(time for _, time in timings)[(len(timings) - 1) // 4]


def _timings(tally: Tally) -> Iterable[tuple[str, float, float]]:
    """Times that do not depend on how many frames or faces the device was given."""
    if fitted := tally.weight(ALIGNMENT):
        faces = max(1, tally[Count.FACES] / fitted)
        longest_ns = INTERRUPTED * faces * 1e3 * tally.percentiles_us([50], ALIGNMENT)[0]
        total_ns = float(tally.values[ALIGNMENT].dot(np.minimum(MIDDLES_NS, longest_ns)))
        yield "fit", fitted, total_ns / fitted / faces / 1e3
    share = tally.face_share()
    if share is not None and share <= EMPTY_SCENE:
        scene, middle = "empty_", [50]
    else:  # the middle one of the frames with a face, which search least
        scene, middle = "", [round(50 * (share or 1))]
    if searches := tally.weight(DETECTION):
        yield f"{scene}search", searches, tally.percentiles_us(middle, DETECTION)[0]
    if not fitted:
        yield f"{scene}frame", tally.weight(), tally.percentiles_us(middle)[0]


class VoteWriter:
    """Keeps the votes up to date with a group of batches, in one transaction."""

    def __init__(self, connection: Connection, readings: Sequence[ScreenedBatch]) -> None:
        self._connection = connection
        self._types = list({reading.batch.device_type for reading in readings})
        self._sampled: dict[Release, Counter[tuple[Any, ...]]] = {}
        self._rows: dict[tuple[int, str | None], dict[str, Any]] = {}

    def enter(self, notes: dict[str, Any], reading: ScreenedBatch, release: Release) -> None:
        """`notes` are those of the batch's device."""
        batch = reading.batch
        if not batch.optimised:
            return
        if reading.time < int(release.time):  # it waited in a spool
            release = release._replace(time=0)
        uses: dict[str, dict[str, Any]] = notes.setdefault("uses", {})
        stored = uses.get(key := str(batch.version))
        if stored and stored["release"] > release.time:
            return
        same_release = stored and stored["release"] == release.time
        use = VersionUse(**stored) if stored and same_release else VersionUse(release.time)
        use.add(reading)
        uses.pop(key, None)
        if len(uses) == KEPT_VERSIONS:
            # The oldest goes, but first any that it never got to run.
            del uses[min(uses, key=lambda each: uses[each]["frames"] >= MIN_FRAMES)]
        others = {int(each): uses[each] for each in uses if uses[each]["frames"] >= MIN_FRAMES}
        uses[key] = vars(use)
        self._consider(use, release, (batch.device_type, batch.simulated), known=bool(others))
        if use.sampled_as:
            summaries = [use.summary(batch.version)]
            summaries += [VersionUse(**other).summary(each) for each, other in others.items()]
            summaries += [VersionUse(0).summary(0)] * (KEPT_VERSIONS - len(summaries))
            self._rows[release.version_id, batch.installation] = {
                "version_id": release.version_id,
                "installation": batch.installation,
                "device_type": batch.device_type,
                "simulated": batch.simulated,
                "release": release.time,
                "kind": use.sampled_as,
                "failed": use.failed,
                "time": reading.time,
                "summaries": np.array(summaries, SUMMARY).tobytes(),
            }

    def _consider(
        self, use: VersionUse, release: Release, labels: tuple[str, bool], *, known: bool
    ) -> None:
        """The first to come are taken, and all that fail."""
        if use.sampled_as:
            return
        if use.failed:
            use.sampled_as = Kind.FAILED
        elif use.frames >= MIN_FRAMES and not use.passed_over:
            kind, sampled = Kind.KNOWN if known else Kind.NEW, self._count(release)
            use.passed_over = sampled[*labels, kind] >= SAMPLE_SIZE
            if not use.passed_over:
                use.sampled_as = kind
                sampled[*labels, kind] += 1

    def _count(self, release: Release) -> Counter[tuple[Any, ...]]:
        if release not in self._sampled:
            labels = Vote.device_type, Vote.simulated, Vote.kind
            query = select(*labels, func.count()).where(
                Vote.version_id == release.version_id,
                Vote.device_type.in_(self._types),
                Vote.release == release.time,
            )
            rows = self._connection.execute(query.group_by(*labels))
            self._sampled[release] = Counter({row[:3]: row[3] for row in rows})
        return self._sampled[release]

    def save(self) -> None:
        put_rows(self._connection, Vote, self._rows.values())
