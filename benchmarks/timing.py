"""Times single-threaded calls.

The clock is the thread's CPU time, which leaves out other programs' turns on the core. Rounds are
interleaved, so that shared caches and changes of clock speed slow every contender alike.
"""

import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Call = Callable[[], object]


def time_rounds(
    calls: Mapping[str, Sequence[Call]], rounds: int, clock: Callable[[], float] = time.thread_time
) -> dict[str, NDArray[np.float64]]:
    """For each contender, the mean seconds of a call in each round. A warm-up round is left out."""
    seconds = {name: np.empty(rounds + 1) for name in calls}
    for index in range(rounds + 1):
        for name, batch in calls.items():
            started = clock()
            for call in batch:
                call()
            seconds[name][index] = (clock() - started) / len(batch)
    return {name: times[1:] for name, times in seconds.items()}


def microseconds(seconds: NDArray[np.float64]) -> float:
    return float(np.median(seconds)) * 1e6


def speed_ratio(seconds: NDArray[np.float64], reference: NDArray[np.float64]) -> float:
    """How many times as fast as the reference: the median over rounds."""
    return float(np.median(reference / seconds))
