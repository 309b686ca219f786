"""The 300-W faces: where they are, and how errors on them are measured."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.cases import Case, Points, load_cases
from benchmarks.methods.method import Method
from scralign_service.learning.metrics import normalised_errors

TRAIN, COMMON, HARD = "faces/train", "faces/test-common", "faces/test-hard"
OUTER_EYE_CORNERS = (36, 45)
ALL_68 = tuple(range(68))


def load_test_sets(data: Path, limit: int | None, *, grey: bool = True) -> dict[str, list[Case]]:
    return {
        "common": load_cases(data / COMMON, limit, grey=grey),
        "hard": load_cases(data / HARD, limit, grey=grey),
    }


def face_errors(
    predicted: Points, cases: Sequence[Case], points: Sequence[int] = ALL_68
) -> NDArray[np.floating]:
    """Each face's NME in percent, over `points`."""
    truth = np.stack([case.points for case in cases])
    left, right = (points.index(corner) for corner in OUTER_EYE_CORNERS)
    return normalised_errors(predicted[:, points], truth[:, points], (left, right))


def mean_error(method: Method, cases: Sequence[Case]) -> float:
    return float(face_errors(method.predict(cases), cases).mean())
