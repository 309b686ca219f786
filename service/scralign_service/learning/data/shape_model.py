"""A data set's typical shape and how it varies. A point is x + iy, or NaN if it is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scralign._labels.annotation import Points
from scralign_service.learning.arrays import Floats, Shapes, as_points, as_shapes
from scralign_service.learning.shapes import aligned_to, fit_similarity

_MAX_EXAMPLES, _ROUNDS = 2000, 8
# In the mean shape's radii: how far a pose that was fitted to a part of a shape may be off, and
# the least noise of a label.
_POSE_SPREAD, _LEAST_NOISE = 0.5, 0.01


@dataclass(frozen=True)
class ShapeModel:
    """Probabilistic PCA of shapes that are aligned to their mean."""

    mean: Shapes
    """Centred, with a root-mean-square radius of about 1. NaN for a point that no shape has."""
    modes: Floats
    """(K, 2P), each one standard deviation long."""
    noise_variance: float

    @classmethod
    def fitted(cls, shapes: Shapes, mode_count: int) -> Self:
        count, points = shapes.shape
        start = typical_shape(shapes.astype(complex)).astype(np.complex64)
        model = cls(start, np.empty((0, 2 * points)), _LEAST_NOISE**2)
        for _ in range(_ROUNDS if np.isnan(shapes).any() else 1):
            aligned = aligned_to(model.mean, model.complete(shapes))
            mean = aligned.mean(0)
            _, spreads, axes = np.linalg.svd(
                _flat(aligned - mean) / count**0.5, full_matrices=False
            )
            noise = (spreads[mode_count:] ** 2).sum() / (2 * points - mode_count)
            modes = axes[:mode_count] * spreads[:mode_count, None]
            model = cls(mean, modes, max(float(noise), _LEAST_NOISE**2))
        return model

    def complete(self, shapes: Shapes) -> Shapes:
        turn, shift = fit_similarity(self.mean, shapes)
        estimates = turn * self._likeliest((shapes - shift) / turn) + shift
        return np.where(np.isnan(shapes), estimates, shapes).astype(np.complex64)

    def offsets(self, shapes: Shapes) -> NDArray[np.float64]:
        """How far each point is from where the other points put it, in radii."""
        aligned = moved_onto(shapes, self.mean)
        return np.asarray(np.abs(aligned - self._likeliest(aligned)))

    def _likeliest(self, aligned: Shapes) -> Shapes:
        deviations, ones = aligned - self.mean, np.ones_like(self.mean)
        poses = _flat(np.stack([self.mean, 1j * self.mean, ones, 1j * ones]))
        basis = np.vstack([_POSE_SPREAD * poses, self.modes])
        products = np.einsum("ip,jp->pij", basis, basis)
        grams = np.tensordot(np.repeat(~np.isnan(deviations), 2, 1).astype(float), products, 1)
        grams += self.noise_variance * np.eye(len(basis))
        amounts = np.linalg.solve(grams, (_flat(deviations) @ basis.T)[..., None])[..., 0]
        return self.mean + as_shapes((amounts @ basis).reshape(len(aligned), -1, 2))


def as_complex(points: Points | Sequence[Points]) -> Shapes:
    pairs = np.asarray(points, np.float64)
    return pairs[..., 0] + 1j * pairs[..., 1]


def examples(shapes: Sequence[Points]) -> Shapes:
    return as_complex(shapes[:: len(shapes) // _MAX_EXAMPLES + 1])


def moved_onto(source: Shapes, target: Shapes) -> Shapes:
    turn, shift = fit_similarity(source, target)
    return turn * source + shift


def typical_shape(shapes: Shapes) -> Shapes:
    """Centred, of radius 1 and turned as shapes usually are. A median, which faults do not move."""
    fullest = shapes[np.argsort(np.isnan(shapes).sum(1), kind="stable")[:15]]
    typical = min(map(_normalised, fullest), key=lambda one: np.median(misfits(fullest, one)))
    for _ in range(3):
        typical = _normalised(median_shape(moved_onto(shapes, typical)))
    turns, _ = fit_similarity(typical, shapes)
    return np.asarray(typical * np.exp(1j * np.angle(np.exp(1j * np.angle(turns)).sum())))


def misfits(shapes: Shapes, typical: Shapes) -> NDArray[np.float64]:
    """Each shape's root-mean-square distance from the typical one, once it is moved onto it."""
    squares = np.abs(moved_onto(shapes, typical) - typical) ** 2
    return np.asarray(np.sqrt(np.nansum(squares, -1) / np.maximum((squares >= 0).sum(-1), 1)))


def median_shape(shapes: Shapes) -> Shapes:
    seen = ~np.isnan(shapes).all(0)
    median = np.full(shapes.shape[1], np.nan, shapes.dtype)
    median[seen] = np.nanmedian(shapes.real[:, seen], 0) + 1j * np.nanmedian(
        shapes.imag[:, seen], 0
    )
    return median


def _normalised(shape: Shapes) -> Shapes:
    centred = shape - np.nanmean(shape)
    return np.asarray(centred / max(np.sqrt(np.nanmean(np.abs(centred) ** 2)), 1e-12))


def _flat(shapes: Shapes) -> Floats:
    return np.asarray(np.nan_to_num(as_points(shapes)), float).reshape(len(shapes), -1)
