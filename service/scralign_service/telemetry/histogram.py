"""Durations in OpenTelemetry's exponential buckets at scale 4, as the runtime records them.

Bucket i counts the durations in (2**(i/16), 2**((i+1)/16)] nanoseconds.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate

BUCKETS_PER_DOUBLING = 16
BUCKET_COUNT = 576


def _edge_ns(position: float) -> float:
    return float(2 ** (position / BUCKETS_PER_DOUBLING))


def plausible_total_ns(total_ns: int, buckets: Mapping[int, int]) -> float:
    """The nearest total that the buckets allow, so that the mean cannot contradict them.

    A batch is not refused for this: a frame that ends while a device collects its timings can
    have its count in one batch and its duration in the next.
    """
    least = sum(count * _edge_ns(index) for index, count in buckets.items())
    most = sum(count * _edge_ns(index + 1) for index, count in buckets.items())
    return min(max(total_ns, least), most)


@dataclass
class Histogram:
    total_ns: float = 0.0
    buckets: Counter[int] = field(default_factory=Counter)

    def add(self, total_ns: float, buckets: Mapping[int, int]) -> None:
        self.total_ns += total_ns
        self.buckets.update(buckets)

    @property
    def count(self) -> int:
        return self.buckets.total()

    def percentile_ns(self, percent: int) -> float:
        """The middle of the bucket that holds the percentile, which is within 2.2% of it."""
        indices = sorted(self.buckets)
        counts_so_far = accumulate(self.buckets[index] for index in indices)
        threshold = percent * self.count
        return next(
            _edge_ns(index + 0.5)
            for index, so_far in zip(indices, counts_so_far, strict=True)
            if 100 * so_far >= threshold
        )
