"""All that is counted of some frames, as one vector, so that merging is addition.

Durations are in OpenTelemetry's exponential buckets at scale 4, as the runtime records them:
bucket i counts those in (2**(i/16), 2**((i+1)/16)] nanoseconds. The positions in the vector are
a stored format.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

BUCKET_COUNT = 576
EDGES_NS = 2 ** (np.arange(BUCKET_COUNT + 1) / 16)
MIDDLES_NS = np.sqrt(EDGES_NS[:-1] * EDGES_NS[1:])


class Count(IntEnum):
    BATCHES = 0
    FRAMES = 1  # in full, whereas the histogram of an outsize batch is scaled down
    FRAME_NS = 2
    DETECTION_NS = 3
    ALIGNMENT_NS = 4
    GAPS = 5
    GAP_NS = 6
    FACE_COUNTED_FRAMES = 7  # those whose faces were counted
    FACES = 8
    FACES_LOST = 9
    CONFIDENCE = 10
    LOADS = 11
    LOAD_NS = 12
    DEVICES = 13  # each once in a slot; a sum over slots counts it again
    DOWNLOAD_FAILURES = 14
    LOAD_FAILURES = 15
    INCOMPATIBLE_FAILURES = 16
    FURTHER_FACES = 17  # beyond the first in their frames


FAILURES = {
    "download": Count.DOWNLOAD_FAILURES,
    "load": Count.LOAD_FAILURES,
    "incompatible": Count.INCOMPATIBLE_FAILURES,
}
FRAME, DETECTION, ALIGNMENT = (
    slice(start, start + BUCKET_COUNT) for start in range(32, 32 + 3 * BUCKET_COUNT, BUCKET_COUNT)
)

_ENTRY = np.dtype([("position", "<u2"), ("value", "<f8")])


class Tally:
    def __init__(self, values: NDArray[np.float64] | None = None) -> None:
        self.values = np.zeros(ALIGNMENT.stop) if values is None else values

    @classmethod
    def sum(cls, packed: Iterable[bytes]) -> Self:
        entries = np.frombuffer(b"".join(packed), _ENTRY)
        sums = np.bincount(entries["position"], entries["value"], ALIGNMENT.stop)
        return cls(sums.astype(np.float64, copy=False))  # of no entries, bincount makes integers

    def pack(self, *, stages: bool = True) -> bytes:
        """The entries that are not zero. The stages' histograms are over half of them."""
        positions = np.flatnonzero((self.values if stages else self.values[: FRAME.stop]) != 0)
        entries = np.empty(len(positions), _ENTRY)
        entries["position"] = positions
        entries["value"] = self.values[positions]
        return entries.tobytes()

    def __getitem__(self, count: Count) -> float:
        return self.values.item(count)

    def __setitem__(self, count: Count, value: float) -> None:
        self.values[count] = value

    def ratio(self, count: Count, per: Count, scale: float = 1) -> float | None:
        return scale * self[count] / self[per] if self[per] else None

    def face_share(self) -> float | None:
        """The share of frames with a face."""
        if not (frames := self[Count.FACE_COUNTED_FRAMES]):
            return None
        return min(1, (self[Count.FACES] - self[Count.FURTHER_FACES]) / frames)

    def weight(self, histogram: slice = FRAME) -> float:
        return float(self.values[histogram].sum())

    def percentiles_us(self, percents: Sequence[int], histogram: slice = FRAME) -> list[float]:
        """The middles of the buckets that hold them, which lie within 2.2% of the exact ones."""
        so_far = self.values[histogram].cumsum()
        total = so_far.item(-1)
        buckets = so_far.searchsorted([percent * total / 100 for percent in percents])
        return [MIDDLES_NS.item(bucket) / 1e3 for bucket in buckets.tolist()]

    def percentiles(self, histogram: slice = FRAME) -> dict[str, float]:
        p50, p95, p99 = self.percentiles_us((50, 95, 99), histogram)
        return {"p50_us": p50, "p95_us": p95, "p99_us": p99}


def figures(tally: Tally) -> dict[str, Any]:
    """The fields of `Figures`, for a tally that has frames."""
    weight = tally.weight()
    return {
        "frames": round(tally[Count.FRAMES]),
        "fps": 1e9 * weight / tally[Count.FRAME_NS],
        "delivered_fps": tally.ratio(Count.GAPS, Count.GAP_NS, 1e9),
        "mean_us": tally[Count.FRAME_NS] / weight / 1e3,
        **tally.percentiles(),
        "detection_us": tally[Count.DETECTION_NS] / weight / 1e3,
        "alignment_us": tally[Count.ALIGNMENT_NS] / weight / 1e3,
        "faces": round(tally[Count.FACES]),
        "face_share": tally.face_share(),
        "faces_lost": round(tally[Count.FACES_LOST]),
        "confidence": tally.ratio(Count.CONFIDENCE, Count.FACES),
        "load_ms": tally.ratio(Count.LOAD_NS, Count.LOADS, 1e-6),
    }
