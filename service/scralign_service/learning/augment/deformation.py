"""New faces from old: smooth warps toward the data set's other poses and shapes."""

from dataclasses import replace

import cv2
import numpy as np

from scralign_service.learning.arrays import Random, Shapes, as_points
from scralign_service.learning.samples.crops import Crops, StoredCrops

_GRID = 24
# Typical sizes of a warp's parts: in another face's departures from the mean; in box sides; and
# as a stretch along a random axis.
_TOWARD_ANOTHER_FACE, _WOBBLE, _STRETCH = 1.1, 0.02, 0.06
# How far a landmark drags its surroundings along, in box sides.
_REACH = 0.13


def _complex_normal(rng: Random, *size: int) -> Shapes:
    return rng.standard_normal((*size, 2), np.float32).view(np.complex64)[..., 0]


def _interpolator(knots: Shapes, queries: Shapes, reach: float) -> Shapes:
    """(knots, queries): spreads displacements at the knots smoothly, fading with distance."""

    def nearness(points: Shapes) -> Shapes:
        return np.asarray(np.exp(-0.5 * (np.abs(knots[:, None] - points) / reach) ** 2))

    weights = np.linalg.solve(nearness(knots) + 0.05 * np.eye(len(knots)), nearness(queries))
    return np.where(np.abs(weights) < 1e-6, 0, weights).astype(np.complex64)


class Deformer:
    def __init__(self, crops: StoredCrops, strength: float) -> None:
        self._crops, self._strength = crops, strength
        # Where cv2.resize takes the nodes of a coarse grid to lie.
        ticks = (np.arange(_GRID) + 0.5) * crops.side / _GRID - 0.5
        self._nodes = (ticks + 1j * ticks[:, None]).ravel().astype(np.complex64)
        mean = crops.shapes.mean(0)
        self._deviations = crops.shapes - mean
        self._from_landmarks = _interpolator(mean, self._nodes, _REACH * crops.box_pixels)
        knots = self._nodes.reshape(_GRID, _GRID)[1::2, 1::2].ravel()
        self._from_knots = _interpolator(knots, self._nodes, crops.side / 12)

    def deformed(self, crops: Crops, rng: Random) -> Crops:
        source, count = self._crops, len(crops)
        amount = (self._strength * rng.uniform(0, 1.5, (count, 1))).astype(np.float32)
        others = self._deviations[rng.integers(len(source), size=count)]
        field = (
            _TOWARD_ANOTHER_FACE * rng.standard_normal((count, 1), np.float32) * others
        ) @ self._from_landmarks
        wobble = _WOBBLE * source.box_pixels * _complex_normal(rng, count, len(self._from_knots))
        field += wobble @ self._from_knots
        radial = self._nodes - self._nodes.mean()
        field += _STRETCH * _complex_normal(rng, count, 1) * radial.conj()
        field *= amount
        # Warps must not fold, or landmarks would have no one place to go.
        grids = field.reshape(count, _GRID, _GRID)
        steepest = np.maximum(*(np.abs(np.diff(grids, axis=axis)).max((1, 2)) for axis in (1, 2)))
        field *= np.minimum(1, 0.55 * source.side / _GRID / (steepest + 1e-6))[:, None]

        images = np.empty((count, source.side, source.side), np.uint8)
        maps = as_points(field + self._nodes).reshape(count, _GRID, _GRID, 2)
        for image, coarse, out in zip(crops.images, maps, images, strict=True):
            fine = cv2.resize(coarse, out.shape)
            cv2.remap(image, fine, None, cv2.INTER_LINEAR, out, cv2.BORDER_REPLICATE)
        return replace(crops, images=images, shapes=self._carried(crops.shapes, field))

    def _carried(self, shapes: Shapes, field: Shapes) -> Shapes:
        """Solves q + field(q) = p: the field says where each new pixel comes from."""
        moved = shapes
        first_node = np.arange(len(shapes))[:, None] * _GRID**2
        for _ in range(10):
            at = np.clip(
                (as_points(moved) + 0.5) * (_GRID / self._crops.side) - 0.5, 0, _GRID - 1.001
            )
            cell = at.astype(np.int32)
            across, down = np.moveaxis(at - np.floor(at), -1, 0)
            node = first_node + cell[..., 1] * _GRID + cell[..., 0]
            upper = field.take(node) * (1 - across) + field.take(node + 1) * across
            lower = field.take(node + _GRID) * (1 - across) + field.take(node + _GRID + 1) * across
            moved = shapes - (upper * (1 - down) + lower * down)
        return moved
