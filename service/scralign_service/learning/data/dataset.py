"""What every reader produces. Coordinates are image pixels; (0, 0) is the first pixel's centre."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scralign import InputError
from scralign._images import read_image
from scralign_service.learning.errors import DataError

Box = tuple[float, float, float, float]  # left, top, right, bottom


class NoAnnotationsError(DataError):
    """The path holds no annotation at all, though it may hold images."""


@dataclass(frozen=True, eq=False)
class Sample:
    image: Path
    points: NDArray[np.float32]  # (P, 2)
    box: Box | None
    photo: str  # samples that share it belong on one side of a split
    source: str  # where the points were written, for messages

    @property
    def start_box(self) -> Box:
        """Where alignment starts: the supplied box, or else the bounds of the points."""
        (left, top), (right, bottom) = self.points.min(0).tolist(), self.points.max(0).tolist()
        return self.box or (left, top, right, bottom)

    def read_image(self, *, grey: bool = False) -> NDArray[np.uint8]:
        return read_annotated_image(self.image, self.source, grey=grey)


@dataclass(frozen=True)
class Dataset:
    samples: tuple[Sample, ...]
    point_count: int
    licence: str | None = None
    unannotated: tuple[Path, ...] = ()  # images in the folder that no sample uses


@dataclass(frozen=True, eq=False)
class Annotation:
    """One shape as a format's reader finds it, before it is given a box and a photo."""

    file: Path
    source: str
    image: Path
    points: NDArray[np.float32]


def read_annotated_image(image: Path, source: str, *, grey: bool) -> NDArray[np.uint8]:
    """Decode an image. The error keeps the server's folders out of a message for REST users."""
    try:
        return read_image(image, grey=grey)
    except InputError as error:
        raise DataError(f"{source}: {str(error).replace(str(image), image.name)}") from error
