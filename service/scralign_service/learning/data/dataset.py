"""What reading gives. Coordinates are image pixels; (0, 0) is the first pixel's centre."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scralign import InputError
from scralign._labels.annotation import Box, Points, bounds_of
from scralign._labels.problems import Problem
from scralign._media.images import read_image
from scralign._media.orientation import Size
from scralign_service.learning.data.video import read_frame
from scralign_service.learning.errors import DataError


class NoAnnotationsError(DataError):
    """The path holds no annotation at all, though it may hold images."""


@dataclass(frozen=True, eq=False, slots=True)
class Sample:
    image: Path
    """Names the picture. For a video's frame, it is the video's path and then the frame's index."""
    points: Points
    """(P, 2), in the pixels of `read_image`. A point with no position is NaN."""
    box: Box | None
    photo: str
    """Samples that share it belong on one side of a split."""
    source: str
    """Where the points were written, for messages."""
    size: Size = (0, 0)
    part: str = ""
    """"train", "valid" or "test", in a data set that comes divided."""
    frame: int | None = None
    upright: bool = True
    """Whether the image's EXIF orientation is applied."""
    oddity: str = ""
    """The kind of a warning that is best judged by eye."""
    storage: object = field(default=None, repr=False)
    """Keeps the files of an unpacked zip for as long as a sample needs them."""
    depths: NDArray[np.float32] | None = None
    """(P,), in image pixels, away from the camera. NaN for a point that has none."""
    hidden: NDArray[np.bool_] | None = None
    """(P,), or None where the labels say nothing of visibility. A hidden point keeps its place."""
    image_name: str = ""
    """The path of its image or video inside the data set, for messages."""

    @property
    def picture_name(self) -> str:
        name = self.image_name or self.source
        return name if self.frame is None else f"{name}, frame {self.frame}"

    @property
    def start_box(self) -> Box:
        """Where alignment starts: the supplied box, or else the bounds of the points."""
        return self.box or bounds_of(self.points)

    def read_image(self, *, grey: bool = False) -> NDArray[np.uint8]:
        if self.frame is not None:
            with _without_folders(self.image.parent, self.source):
                return read_frame(self.image.parent, self.frame, grey=grey)
        with _without_folders(self.image, self.source):
            return read_image(self.image, grey=grey, upright=self.upright)


@dataclass(frozen=True)
class Dataset:
    samples: tuple[Sample, ...]
    point_count: int
    licence: str | None = None
    unannotated: tuple[Path, ...] = ()
    """Images in the folder that no sample uses."""
    point_names: tuple[str, ...] | None = None
    formats: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    """Errors, then warnings, then notes. They name all that was left out."""
    skipped_faces: int = 0
    files: tuple[Path, ...] = ()
    """All that it was read from. A folder of just these gives the same samples and errors."""


def read_annotated_image(image: Path, source: str, *, grey: bool) -> NDArray[np.uint8]:
    with _without_folders(image, source):
        return read_image(image, grey=grey)


@contextmanager
def _without_folders(file: Path, source: str) -> Iterator[None]:
    """Keeps the server's folders out of a message for REST users."""
    try:
        yield
    except InputError as error:
        raise DataError(f"{source}: {str(error).replace(str(file), file.name)}") from error
