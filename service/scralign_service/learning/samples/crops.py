"""Each face cut out, upright, at one size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Self, TypeVar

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
from scralign_service.learning.samples.image_file import ImageFile
from scralign_service.learning.shapes import bounds, box_poses, fit_similarity

# Box sides of surroundings beyond the mean shape, for the first stage and for perturbed starts.
_CONTEXT = 0.55
_CUBIC_REACH = 4


_Images = TypeVar("_Images", Bytes, ImageFile)


@dataclass(frozen=True)
class _CropSet(Generic[_Images]):
    images: _Images
    """(N, side, side), grey."""
    shapes: Shapes
    """(N, P), in crop pixels. Missing points are estimated."""
    labelled: Flags
    """(N, P): the points that count in a loss or an error."""
    poses: Shapes
    """(N, 2): each box's top edge as a vector, and its centre, in crop pixels."""
    box_pixels: float
    """The side of a typical box in a crop."""
    depths: Floats
    """(N, P), in crop pixels; NaN where the labels have none."""
    visible: Floats
    """(N, P): 1 or 0; NaN where the labels do not say."""

    def __len__(self) -> int:
        return len(self.images)

    def select(self, rows: Indices) -> "Crops":
        return Crops(
            self.images[rows],
            self.shapes[rows],
            self.labelled[rows],
            self.poses[rows],
            self.box_pixels,
            self.depths[rows],
            self.visible[rows],
        )

    def spaced(self, count: int) -> "Crops":
        return self.select(spaced_rows(count, len(self)))


@dataclass(frozen=True)
class Crops(_CropSet[Bytes]):
    images: Bytes

    @property
    def side(self) -> int:
        return int(self.images.shape[1])

    def mean_over_points(self, values: Floats) -> Floats:
        """(N, S, P) to (N, S), leaving out the missing points."""
        return np.asarray(values.mean(-1, where=self.labelled[:, None]))


@dataclass(frozen=True)
class StoredCrops(_CropSet[ImageFile]):
    images: ImageFile

    @property
    def side(self) -> int:
        return self.images.side

    def shrunk(self, box_pixels: float, step: Step) -> Self:
        """At no more than about this resolution."""
        side = round(self.side * box_pixels / self.box_pixels)
        if side > 0.75 * self.side:
            return self
        factor, images = side / self.side, ImageFile(side, self.images.folder)
        for index, image in enumerate(self.images):
            images.append(np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)))
            if index % 256 == 0:
                step.check_cancelled()
        nudge = (factor - 1) * (0.5 + 0.5j)
        return replace(
            self,
            images=images,
            shapes=self.shapes * factor + nudge,
            poses=self.poses * factor + np.array([0, nudge], np.complex64),
            box_pixels=self.box_pixels * factor,
            depths=self.depths * factor,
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
    faces: Faces,
    mean: Shapes,
    box_pixels: float,
    scratch: Path | None,
    on_progress: Callable[[float], None],
) -> StoredCrops:
    shapes, poses = faces.shapes, box_poses(faces.boxes)
    centre, size = bounds(mean)
    extent = max(size.real, size.imag) + 2 * _CONTEXT
    side = round(extent * box_pixels)
    box_pixels = side / extent
    turns, shifts = fit_similarity(mean, shapes)
    steps = turns / box_pixels
    origins = shifts + turns * centre - steps * (side - 1) * (0.5 + 0.5j)
    images, image = ImageFile(side, scratch), np.empty((side, side), np.uint8)
    for index, photo in enumerate(faces.images()):
        cut(photo, complex(steps[index, 0]), complex(origins[index, 0]), image)
        images.append(image)
        on_progress((index + 1) / len(faces))
    crop_poses = np.hstack([poses[:, :1], poses[:, 1:] - origins]) / steps
    shapes, depths = (shapes - origins) / steps, faces.depths / np.abs(steps)
    return StoredCrops(
        images, shapes, faces.labelled, crop_poses, box_pixels, depths, faces.visible
    )
