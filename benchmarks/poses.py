"""The faces of `test-pose`, and when one counts as found."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.cases import Case, Points, to_cases
from scralign_service.learning.data import read_dataset

YAW_RANGES = ("under 30", "30 to 60", "over 60")
_FOUND_WITHIN = 0.35


def load_poses(data: Path, *, grey: bool = True) -> tuple[list[Case], NDArray[np.float64]]:
    """The cases, and each one's yaw, pitch and roll."""
    folder = data / "faces/test-pose"
    with (folder / "poses.csv").open() as file:
        angles = {name: rest for name, *rest in csv.reader(file)}
    samples = read_dataset(folder).samples
    return to_cases(samples, grey=grey), np.array([angles[s.image.name] for s in samples], float)


def by_yaw(values: NDArray[np.float64], angles: NDArray[np.float64]) -> list[float]:
    """The mean in each of YAW_RANGES, leaving out NaN."""
    ranges = np.digitize(np.abs(angles[:, 0]), (30, 60))
    return [float(np.nanmean(values[ranges == index])) for index in range(len(YAW_RANGES))]


def size_of(points: Points) -> float:
    return float(np.sqrt(np.ptp(points, axis=0).prod()))


def match(shapes: Sequence[Points], truth: Points) -> int | None:
    gaps = [np.linalg.norm(shape[:, :2].mean(0) - truth.mean(0)) for shape in shapes]
    return int(np.argmin(gaps)) if gaps and min(gaps) < _FOUND_WITHIN * size_of(truth) else None
