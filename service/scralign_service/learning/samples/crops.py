"""The data set in memory: each face cut out, upright, at one size."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from scralign_service.learning.arrays import (
    Bytes,
    Flags,
    Floats,
    Indices,
    Shapes,
    as_points,
    spaced_rows,
)
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.shapes import bounds, box_poses, fit_similarity

# Box sides of surroundings beyond the mean shape, for the first stage and for perturbed starts.
_CONTEXT = 0.55
_MAX_BYTES = 1_500_000_000
_CUBIC_REACH = 4


@dataclass(frozen=True)
class Crops:
    images: Bytes
    """(N, side, side), grey."""
    shapes: Shapes
    """(N, P), in crop pixels. Missing points are estimated."""
    labelled: Flags
    """(N, P): the points that count in a loss or an error."""
    poses: Shapes
    """(N, 2): each box's top edge as a vector, and its centre, in crop pixels."""
    box_pixels: float
    """The side of a typical box in a crop."""

    def __len__(self) -> int:
        return len(self.images)

    @property
    def side(self) -> int:
        return int(self.images.shape[1])

    def select(self, rows: Indices) -> Self:
        return replace(
            self,
            images=self.images[rows],
            shapes=self.shapes[rows],
            labelled=self.labelled[rows],
            poses=self.poses[rows],
        )

    def spaced(self, count: int) -> Self:
        return self.select(spaced_rows(count, len(self)))

    def mean_over_points(self, values: Floats) -> Floats:
        """(N, S, P) to (N, S), leaving out the missing points."""
        return np.asarray(values.mean(-1, where=self.labelled[:, None]))

    def shrunk(self, box_pixels: float, step: Step) -> Self:
        """At no more than about this resolution."""
        side = round(self.side * box_pixels / self.box_pixels)
        if side > 0.75 * self.side:
            return self
        factor = side / self.side
        images = np.empty((len(self), side, side), np.uint8)
        for index, (image, out) in enumerate(zip(self.images, images, strict=True)):
            cv2.resize(image, (side, side), out, interpolation=cv2.INTER_AREA)
            if index % 256 == 0:
                step.check_cancelled()
        nudge = (factor - 1) * (0.5 + 0.5j)
        poses = self.poses * factor + np.array([0, nudge], np.complex64)
        return replace(
            self,
            images=images,
            shapes=self.shapes * factor + nudge,
            poses=poses,
            box_pixels=self.box_pixels * factor,
        )


def cut(image: Bytes, step: complex, origin: complex, out: Bytes) -> None:
    """Crop pixel z shows the image at origin + step * z."""
    if (shrink := round(abs(step))) > 1 and min(image.shape) >= shrink:
        image, corner = _shrunk_around(image, step, origin, len(out), shrink)
        step, origin = step / shrink, (origin - corner + 0.5 + 0.5j) / shrink - 0.5 - 0.5j
    matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    cv2.warpAffine(image, matrix, out.shape[::-1], out, flags, cv2.BORDER_REPLICATE)


def _shrunk_around(
    image: Bytes, step: complex, origin: complex, side: int, shrink: int
) -> tuple[Bytes, complex]:
    """The part of the image that a crop shows, `shrink` times smaller, and where it begins."""
    ends = as_points(origin + step * side * np.array([0, 1, 1j, 1 + 1j])) / shrink
    blocks = np.array(image.shape[::-1]) // shrink
    low = np.clip(ends.min(0) - _CUBIC_REACH, 0, blocks - 1).astype(int)
    high = np.clip(ends.max(0) + _CUBIC_REACH, low + 1, blocks).astype(int)
    (left, top), (right, bottom) = low * shrink, high * shrink
    part = cv2.resize(
        image[top:bottom, left:right], (high - low).tolist(), interpolation=cv2.INTER_AREA
    )
    return np.asarray(part), complex(left, top)


def load_crops(
    faces: Faces, mean: Shapes, box_pixels: float, on_progress: Callable[[float], None]
) -> Crops:
    """Very large data sets get a lower resolution than asked for, so that memory stays bounded."""
    shapes, poses = faces.shapes, box_poses(faces.boxes)
    centre, size = bounds(mean)
    extent = max(size.real, size.imag) + 2 * _CONTEXT
    side = min(round(extent * box_pixels), math.isqrt(_MAX_BYTES // len(faces)))
    box_pixels = side / extent
    turns, shifts = fit_similarity(mean, shapes)
    steps = turns / box_pixels
    origins = shifts + turns * centre - steps * (side - 1) * (0.5 + 0.5j)
    images = np.empty((len(faces), side, side), np.uint8)
    for index, photo in enumerate(faces.images()):
        cut(photo, complex(steps[index, 0]), complex(origins[index, 0]), images[index])
        on_progress((index + 1) / len(faces))
    crop_poses = np.hstack([poses[:, :1], poses[:, 1:] - origins]) / steps
    return Crops(images, (shapes - origins) / steps, faces.labelled, crop_poses, box_pixels)
