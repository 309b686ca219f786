"""One face on its way from an annotation file to a Sample."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scralign._labels.problems import Place
from scralign._media.orientation import Size

if TYPE_CHECKING:
    from scralign._aligner import Face
    from scralign._media.image_header import Header

Box = tuple[float, float, float, float]  # left, top, right, bottom
Points = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Picture:
    stored_size: Size
    orientation: int
    identity: object
    """Equal for copies of one file."""


@dataclass(eq=False, slots=True)
class Annotation:
    format: str
    file: Path
    place: Place
    image_name: str
    """As the file gives it."""
    points: Points
    box: Box | None = None
    names: tuple[str, ...] | None = None
    stated_size: Size | None = None
    on_stored_pixels: bool = False
    """The format's tool ignores the EXIF orientation."""
    y_up: bool = False
    frame: int | None = None
    group: str = ""
    part: str = ""
    licence: str = ""

    # Later steps fill these in.
    image: Path = Path()
    picture: Picture = field(init=False)
    upright: bool = True
    oddity: str = ""

    @property
    def picture_path(self) -> Path:
        return self.image if self.frame is None else self.image / str(self.frame)


class LabelledImage(NamedTuple):
    name: str
    """Relative to the annotation file."""
    header: "Header"
    faces: Sequence["Face"]


def bounds_of(points: Points) -> Box:
    (left, top), (right, bottom) = np.fmin.reduce(points).tolist(), np.fmax.reduce(points).tolist()
    return left, top, right, bottom


def span_of(points: Points) -> float:
    left, top, right, bottom = bounds_of(points)
    return max(right - left, bottom - top)


def mean_distance(first: Points, second: Points) -> float:
    """Over the points that both have."""
    gaps = np.hypot(*(first - second).T)
    shared = gaps[gaps >= 0]
    return float(shared.mean()) if shared.size else np.inf
