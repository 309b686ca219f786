"""A face and its mesh on a square of one size, where it can be changed."""

from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np

from models.recipe.head import Head
from scralign_service.learning.arrays import Bytes, Floats, Random
from scralign_service.learning.samples.crops import cut

SIDE = 288
# Pixels between the eyes' outer corners. The photos have about as many.
SCALE = 80
CENTRE = (SIDE - 1) * (0.5 + 0.5j)
TICKS = np.arange(SIDE, dtype=np.float32)
ROWS = TICKS[:, None]
CHEEKS = [205, 425, 4, 199]
_FEATHER = 14


def cut_upright(photo: Bytes, centre: complex, step: complex) -> tuple[Bytes, Floats]:
    """The square around `centre`, and how much of each of its pixels the photo has."""
    image, origin = np.empty((SIDE, SIDE), np.uint8), centre - step * CENTRE
    cut(photo, step, origin, image)
    places = np.complex64(origin) + np.complex64(step) * (TICKS + 1j * ROWS)
    height, width = photo.shape
    inside = np.minimum(
        np.minimum(places.real, width - 1 - places.real),
        np.minimum(places.imag, height - 1 - places.imag),
    )
    return image, np.clip(inside / _FEATHER, 0, 1)


def blend(under: Bytes, over: Bytes | Floats | float, share: Floats) -> Bytes:
    mixed = under + share * (over - under.astype(np.float32))
    return np.asarray(np.clip(mixed + 0.5, 0, 255), np.uint8)


def with_surroundings(image: Bytes, share: Floats, other: Bytes, rng: Random) -> Bytes:
    """Fills in from another head's portrait, since a photo's edge would tell where the face is."""
    seam = (share > 0) & (share < 1)
    if not seam.any():
        return image
    gap = cv2.resize(image - other.astype(np.float32), (12, 12), interpolation=cv2.INTER_AREA)
    gap = cv2.resize(gap, (SIDE, SIDE)) * rng.uniform(0.3, 0.9)
    return blend(image, other + gap, 1 - share)


@dataclass
class Portrait:
    image: Bytes
    mesh: Floats
    """Always changed in place, since a change in progress holds on to it."""
    head: Head
    covered: Floats = field(default_factory=lambda: np.zeros((SIDE, SIDE), np.float32))
    """How much of each pixel is behind something that was drawn on it."""

    @classmethod
    def of(cls, photo: Bytes, mesh: Floats, head: Head, other: Bytes | None, rng: Random) -> Self:
        pose = head.pose(mesh)
        step = complex(pose.rotation[1, 1], -pose.rotation[0, 1])
        step *= pose.scale / SCALE / abs(step)
        centre = complex(*(mesh[:, :2].min(0) + mesh[:, :2].max(0)) / 2)
        image, share = cut_upright(photo, centre, step)
        if other is not None:
            image = with_surroundings(image, share, other, rng)
        places = (mesh[:, 0] + 1j * mesh[:, 1] - centre) / step + CENTRE
        return cls(image, np.column_stack([places.real, places.imag, mesh[:, 2] / abs(step)]), head)

    def flip(self) -> None:
        self.image = np.ascontiguousarray(self.image[:, ::-1])
        self.mesh[:] = self.mesh[self.head.mirror_order] * [-1, 1, 1] + [SIDE - 1, 0, 0]

    def transpose(self) -> None:
        self.image, self.mesh[:] = np.ascontiguousarray(self.image.T), self.mesh[:, [1, 0, 2]]

    def move_along_rows(self, destinations: Floats) -> None:
        """Each pixel goes to this x. Where a row folds, its left part stays in front."""
        gap = 4 * SIDE * np.arange(SIDE)[:, None]
        ordered = np.maximum.accumulate(np.clip(destinations, -SIDE, 2 * SIDE), 1)
        ticks = np.broadcast_to(np.arange(SIDE), ordered.shape)
        # One call for all the rows, laid end to end.
        sources = np.interp((ticks + gap).ravel(), (ordered + gap).ravel(), ticks.ravel())
        sources = sources.reshape(SIDE, SIDE).astype(np.float32)
        # Beyond what a row has, it is reflected.
        sources = np.where(ticks < ordered[:, :1], ordered[:, :1] - ticks, sources)
        sources = np.where(ticks > ordered[:, -1:], SIDE - 1 + ordered[:, -1:] - ticks, sources)
        across, down = sources.astype(np.float32), ticks.T.astype(np.float32)
        self.image = np.asarray(
            cv2.remap(self.image, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        )

    def move_along_columns(self, destinations: Floats) -> None:
        self.transpose()
        self.move_along_rows(destinations.T)
        self.transpose()

    def cover(self, look: Bytes | Floats | float, share: Floats) -> None:
        self.image = blend(self.image, look, share)
        self.covered = np.maximum(self.covered, share)

    def tone_at(self, vertices: list[int]) -> float:
        x, y = np.clip(self.mesh[vertices, :2], 0, SIDE - 1).astype(int).T
        return float(np.median(self.image[y, x]))


def heights(curve: Floats) -> Floats:
    """The curve's y in each column, and its ends' beyond it."""
    order = np.argsort(curve[:, 0])
    return np.asarray(np.interp(TICKS, curve[order, 0], curve[order, 1]), np.float32)


def filled(outline: Floats, blur: float = 0.7) -> Floats:
    """(SIDE, SIDE): 1 inside the polygon."""
    inside = np.zeros((SIDE, SIDE), np.uint8)
    cv2.fillPoly(inside, [np.rint(16 * outline[:, :2]).astype(np.int32)], 255, cv2.LINE_AA, 4)
    return softened(inside, blur)


def stroked(paths: list[Floats], width: float, blur: float = 0.7) -> Floats:
    inside = np.zeros((SIDE, SIDE), np.uint8)
    lines = [np.rint(16 * path[:, :2]).astype(np.int32) for path in paths]
    cv2.polylines(inside, lines, False, 255, max(1, round(width)), cv2.LINE_AA, 4)
    return softened(inside, blur)


def softened(inside: Bytes, blur: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(inside, (0, 0), blur) * np.float32(1 / 255))


def smooth_noise(cells: int, rng: Random) -> Floats:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC))
