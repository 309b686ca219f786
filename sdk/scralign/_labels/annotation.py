"""Shapes on their way from an annotation file, or to one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scralign._labels.problems import Place
from scralign._media.orientation import Size
from scralign._wording import natural_key

Box = tuple[float, float, float, float]  # left, top, right, bottom
Points = NDArray[np.float32]

NO_POINTS: Points = np.empty((0, 2), np.float32)


class TpsFields(NamedTuple):
    scale: str
    comment: str
    curves: tuple[int, ...]
    """How many of the last points each curve has."""


@dataclass(eq=False, slots=True, kw_only=True)
class Shape:
    points: Points
    """NaN for a point with no position."""
    box: Box | None = None
    depths: NDArray[np.float32] | None = None
    hidden: NDArray[np.bool_] | None = None
    confidence: float | None = None
    measures: Mapping[str, float] | None = None
    """A fit's angles, and what its scheme measures."""
    identity: str = ""
    """A specimen's ID, or an animal's name."""
    tps: TpsFields | None = None

    @property
    def start_box(self) -> Box:
        return self.box or bounds_of(self.points)

    @property
    def flags(self) -> list[int]:
        """As in COCO: 0 for no position, 1 for hidden and 2 for visible."""
        flags = 2 if self.hidden is None else 2 - self.hidden
        return list(np.where(np.isnan(self.points[:, 0]), 0, flags).tolist())

    def reorder(self, order: Sequence[int]) -> None:
        """-1 adds a missing point."""
        self.points = np.append(self.points, np.full((1, 2), np.nan, np.float32), 0)[order]
        if self.depths is not None:
            self.depths = np.append(self.depths, np.float32("nan"))[order]
        if self.hidden is not None:
            self.hidden = np.append(self.hidden, False)[order]


@dataclass(frozen=True, slots=True)
class Picture:
    stored_size: Size
    orientation: int
    identity: object
    """Equal for copies of one file."""


@dataclass(eq=False, slots=True)
class Annotation(Shape):
    format: str
    file: Path
    place: Place
    image_name: str
    """As the file gives it."""
    names: tuple[str, ...] | None = None
    omits_missing: bool = False
    """`names` and `points` are only those that have a position."""
    stated_size: Size | None = None
    on_stored_pixels: bool = False
    """The format's tool ignores the EXIF orientation."""
    y_up: bool = False
    in_fractions: bool = False
    """Of the image's width and height."""
    frame: int | None = None
    category: str = ""
    group: str = ""
    part: str = ""
    licence: str = ""

    # Later steps fill these in.
    image: Path = Path()
    picture: Picture = Picture((0, 0), 1, None)
    upright: bool = True
    oddity: str = ""

    @property
    def picture_path(self) -> Path:
        return self.image if self.frame is None else self.image / str(self.frame)


class LabelledImage(NamedTuple):
    name: str
    """Relative to the annotation file."""
    size: Size
    """As a viewer shows it, which is how the shapes are placed."""
    orientation: int
    shapes: Sequence[Shape]
    part: str = ""
    group: str = ""


@dataclass(frozen=True)
class Labels:
    """What a writer is given."""

    images: Sequence[LabelledImage]
    names: tuple[str, ...]
    noun: str
    path: Path = Path()
    lost: list[str] = field(default_factory=list)
    """The writer adds what it finds that the format cannot hold."""

    def shapes(self) -> Iterator[tuple[LabelledImage, Shape]]:
        return ((image, shape) for image in self.images for shape in image.shapes)


def are_numbered(names: Sequence[str]) -> bool:
    """As in 0, 1, 2 or pt1, pt2: the names differ only in one number."""
    keys = list(map(natural_key, names))
    return all(len(key) == 3 for key in keys) and len({key[::2] for key in keys}) == 1


def bounds_of(points: Points) -> Box:
    axes = points.T.copy()  # NumPy is slow to reduce along the longer stride
    left, top = np.fmin.reduce(axes, 1).tolist()
    right, bottom = np.fmax.reduce(axes, 1).tolist()
    return left, top, right, bottom


def span_of(points: Points) -> float:
    left, top, right, bottom = bounds_of(points)
    return max(right - left, bottom - top)


def mean_distance(first: Points, second: Points) -> float:
    """Over the points that both have."""
    gaps = np.hypot(*(first - second).T)
    shared = gaps[gaps >= 0]
    return float(shared.mean()) if shared.size else np.inf
