"""Annotated images held in memory, and the ways in which benchmarks vary them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scralign_service.learning.data import Box, Sample, read_dataset

Image = NDArray[np.uint8]
Points = NDArray[np.float32]


@dataclass(frozen=True)
class Case:
    image: Image
    box: Box
    points: Points

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.add(self.box[:2], self.box[2:]) / 2

    @property
    def size(self) -> NDArray[np.float64]:
        return np.asarray(np.subtract(self.box[2:], self.box[:2]), np.float64)


def load_cases(folder: Path, limit: int | None = None, *, grey: bool = True) -> list[Case]:
    return to_cases(read_dataset(folder).samples, limit, grey=grey)


def to_cases(
    samples: Sequence[Sample], limit: int | None = None, *, grey: bool = True
) -> list[Case]:
    """A sample without a box gets the one that bounds its points."""
    if limit:
        samples = samples[:: max(1, len(samples) // limit)][:limit]
    return [
        Case(sample.read_image(grey=grey), sample.start_box, sample.points) for sample in samples
    ]


def bounds(points: Points) -> Box:
    return box_between(points.min(axis=0), points.max(axis=0))


def box_between(start: NDArray[np.floating], end: NDArray[np.floating]) -> Box:
    return float(start[0]), float(start[1]), float(end[0]), float(end[1])


def move_box(
    case: Case, shift: Sequence[float] = (0, 0), scale: float | Sequence[float] = 1
) -> Case:
    """Shift by fractions of the box's sides, and scale about its centre, by one factor or two."""
    centre, half = case.centre + case.size * shift, case.size * np.asarray(scale) / 2
    return replace(case, box=box_between(centre - half, centre + half))


def perturb_boxes(
    cases: Iterable[Case], starts: int, *, shift: float, scale: float, seed: int = 0
) -> list[Case]:
    """Each case `starts` times, shifted up to `shift` each way and scaled 1/`scale` to `scale`."""
    rng = np.random.default_rng(seed)
    return [
        move_box(case, rng.uniform(-shift, shift, 2).tolist(), scale ** rng.uniform(-1, 1))
        for case in cases
        for _ in range(starts)
    ]


def place(case: Case, frame: tuple[int, int], *, scale: float = 1, roll: float = 0) -> Case:
    """Centre the box in a (width, height) frame. The box stays upright, as a detector's would.

    `roll` is in degrees, clockwise on screen.
    """
    centre, half = np.array(frame) / 2, case.size * scale / 2
    matrix = np.asarray(cv2.getRotationMatrix2D(case.centre.tolist(), -roll, scale), np.float64)
    matrix[:, 2] += centre - case.centre
    # Warping alone would alias when it shrinks.
    source = cv2.GaussianBlur(case.image, (0, 0), 0.4 / scale) if scale < 1 else case.image
    image = cv2.warpAffine(
        source, matrix, frame, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    points = case.points @ matrix[:, :2].T + matrix[:, 2]
    box = box_between(centre - half, centre + half)
    return Case(np.asarray(image, np.uint8), box, points.astype(np.float32))
