"""Turns a batch into what can be believed of it.

A figure that cannot be true is left out and the rest counts, as a sound device can send one: a
frame in which its process was suspended, say.
"""

from typing import NamedTuple

import numpy as np

from scralign_service.errors import InvalidError
from scralign_service.telemetry.schemas import Batch, Durations
from scralign_service.telemetry.tally import (
    ALIGNMENT,
    DETECTION,
    EDGES_NS,
    FAILURES,
    FRAME,
    Count,
    Tally,
)
from scralign_service.telemetry.windows import DAY, HOUR

FASTEST_BUCKET = 7 * 16  # 128 ns
SLOWEST_BUCKET = 34 * 16 - 1  # 17 s
MAX_FRAMES = 10**8
MAX_COMPUTING_NS = DAY * 10**9
# A larger batch is scaled down to this, so that no one batch outweighs a fleet.
FULL_WEIGHT_FRAMES = 2 * 10**6
FULL_WEIGHT_NS = HOUR * 10**9
MAX_GAP_NS = 2 * 10**9
MAX_LOAD_NS = 60 * 10**9
MAX_FACES_IN_FRAME = 256
MAX_AGE_SECONDS = 30 * DAY
# A frame that ends while a device collects its records can be split between two batches.
SPLIT_FRAMES = 64


class ScreenedBatch(NamedTuple):
    batch: Batch
    time: int  # when it was recorded, by the service's clock
    tally: Tally


def screen(batch: Batch, sent_at: float | None, now: int) -> ScreenedBatch:
    tally = Tally()
    if batch.frame:
        _count_frames(tally, batch, batch.frame)
    if batch.failure:
        tally[FAILURES[batch.failure]] = 1
    elif not tally[Count.FRAMES]:
        raise InvalidError("body.frame: no frame took between 128 ns and 17 s")
    tally[Count.BATCHES] = 1
    return ScreenedBatch(batch, now - _age(batch.recorded_at, sent_at), tally)


def _age(recorded_at: float | None, sent_at: float | None) -> int:
    """Both are by the device's clock, whose error cancels unless it was set in between."""
    if recorded_at is None or sent_at is None:
        return 0
    age = sent_at - recorded_at
    return round(age) if 0 <= age <= MAX_AGE_SECONDS else 0


def _count_frames(tally: Tally, batch: Batch, durations: Durations) -> None:
    frames, total_ns = _fill(tally, FRAME, durations)
    if frames > MAX_FRAMES or total_ns > MAX_COMPUTING_NS:
        raise InvalidError(
            f"body.frame: {frames:,.0f} frames in {total_ns / 1e9:,.0f} s; a batch holds at most "
            f"{MAX_FRAMES:,} frames and 24 hours of computing"
        )
    if not frames:
        return
    tally[Count.FRAME_NS] = total_ns
    most_frames = frames + SPLIT_FRAMES
    _count_stage(tally, DETECTION, Count.DETECTION_NS, batch.detection, most_frames)
    _count_stage(tally, ALIGNMENT, Count.ALIGNMENT_NS, batch.alignment, most_frames)
    _count_faces(tally, batch, frames)
    weight = min(FULL_WEIGHT_FRAMES / frames, FULL_WEIGHT_NS / total_ns)
    if weight < 1:
        tally.values *= weight
    tally[Count.FRAMES] = frames
    _count_gaps(tally, batch, most_frames)
    if batch.load_ns and batch.load_ns <= MAX_LOAD_NS:
        tally[Count.LOADS], tally[Count.LOAD_NS] = 1, batch.load_ns


def _fill(tally: Tally, histogram: slice, durations: Durations) -> tuple[float, float]:
    """Returns the count, and the total nearest to the stated one that the buckets allow."""
    buckets, size = tally.values[histogram], len(durations.buckets)
    indices = np.fromiter(durations.buckets, np.intp, size)
    buckets[indices] = np.fromiter(durations.buckets.values(), np.float64, size)
    buckets[:FASTEST_BUCKET] = buckets[SLOWEST_BUCKET + 1 :] = 0
    least = float(buckets.dot(EDGES_NS[:-1]))
    return float(buckets.sum()), min(max(durations.total_ns, least), least * EDGES_NS.item(1))


def _count_stage(
    tally: Tally, histogram: slice, total: Count, durations: Durations | None, most_frames: float
) -> None:
    if durations:
        frames, total_ns = _fill(tally, histogram, durations)
        if frames <= most_frames and total_ns <= 2 * tally[Count.FRAME_NS]:
            tally[total] = min(total_ns, tally[Count.FRAME_NS])
        else:
            tally.values[histogram] = 0


def _count_faces(tally: Tally, batch: Batch, frames: float) -> None:
    faces = batch.faces
    if faces is None or faces > MAX_FACES_IN_FRAME * (frames + 1):
        return
    # A face that is lost was returned before: in this batch, or in the frame before it.
    if batch.faces_lost <= faces + MAX_FACES_IN_FRAME:
        tally[Count.FACE_COUNTED_FRAMES] = frames
        tally[Count.FACES] = faces
        with_face = batch.frames_with_face
        if with_face is None:  # at most the frames in which it fitted one
            with_face = round(tally.weight(ALIGNMENT)) or faces
        tally[Count.FURTHER_FACES] = faces - min(with_face, faces, frames)
        tally[Count.FACES_LOST] = batch.faces_lost
        tally[Count.CONFIDENCE] = min(batch.confidence_sum, faces)


def _count_gaps(tally: Tally, batch: Batch, most_frames: float) -> None:
    if not batch.delivery or not 0 < batch.delivery.gaps <= most_frames:
        return
    gaps, total_ns = batch.delivery.gaps, batch.delivery.total_ns
    if gaps * EDGES_NS.item(FASTEST_BUCKET) <= total_ns <= gaps * MAX_GAP_NS:
        weight = min(1, FULL_WEIGHT_FRAMES / gaps, FULL_WEIGHT_NS / total_ns)
        tally[Count.GAPS], tally[Count.GAP_NS] = weight * gaps, weight * total_ns
