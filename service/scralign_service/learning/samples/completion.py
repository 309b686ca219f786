"""Estimates of missing points, from a face's other points and from the faces that have them.

They place crops, boxes and warps, and give lengths to measure errors against. They are never a
target to learn, nor a truth to score against.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scralign_service.learning.arrays import Floats, Shapes, as_points, as_shapes
from scralign_service.learning.data.typical import typical_shape
from scralign_service.learning.shapes import aligned_to, fit_similarity

_FACES_AT_ONCE, _FACES_FOR_A_RARE_POINT = 2000, 20
_ROUNDS, _MAX_MODES = 8, 30
# In the mean shape's radii: how far a pose that was fitted to a part of a shape may be off, and
# the least noise of a label.
_POSE_SPREAD, _LEAST_NOISE = 0.5, 0.01


def complete(shapes: Shapes) -> Shapes:
    """(N, P) with each NaN estimated, but for points that no face has.

    Each face needs two labelled points that do not coincide.
    """
    known = ~np.isnan(shapes).all(0)
    partial = shapes[:, known]
    if not np.isnan(partial).any():
        return shapes
    model, completed = _ShapeModel.fitted(_examples(partial)), shapes.copy()
    for first in range(0, len(shapes), _FACES_AT_ONCE):
        rows = slice(first, first + _FACES_AT_ONCE)
        completed[rows, known] = model.complete(partial[rows])
    return completed


def _examples(shapes: Shapes) -> Shapes:
    """A bounded number of faces, among which every point is labelled."""
    is_chosen = np.arange(len(shapes)) % (1 + len(shapes) // _FACES_AT_ONCE) == 0
    for point in shapes.T:
        is_chosen[np.flatnonzero(~np.isnan(point))[:_FACES_FOR_A_RARE_POINT]] = True
    return np.asarray(shapes[is_chosen])


@dataclass(frozen=True)
class _ShapeModel:
    """Probabilistic PCA of shapes that are aligned to their mean."""

    mean: Shapes
    """Centred, with a root-mean-square radius of about 1."""
    modes: Floats
    """(K, 2P), each one standard deviation long."""
    noise_variance: float

    @classmethod
    def fitted(cls, shapes: Shapes) -> Self:
        count, points = shapes.shape
        start = typical_shape(shapes.astype(complex)).astype(np.complex64)
        model = cls(start, np.empty((0, 2 * points)), _LEAST_NOISE**2)
        kept = min(_MAX_MODES, count // 4, points // 2)
        for _ in range(_ROUNDS):
            aligned = aligned_to(model.mean, model.complete(shapes))
            mean = aligned.mean(0)
            deviations = _flat(aligned - mean)
            variances, axes = np.linalg.eigh(deviations.T @ deviations / count)
            variances, axes = np.maximum(variances[::-1], 0), axes.T[::-1]
            noise = max(float(variances[kept:].mean()), _LEAST_NOISE**2)
            model = cls(mean, axes[:kept] * np.sqrt(variances[:kept, None]), noise)
        return model

    def complete(self, shapes: Shapes) -> Shapes:
        turn, shift = fit_similarity(self.mean, shapes)
        is_missing = np.isnan(shapes)
        deviations = _flat(np.where(is_missing, 0, (shapes - shift) / turn - self.mean))
        ones = np.ones_like(self.mean)
        poses = _flat(np.stack([self.mean, 1j * self.mean, ones, 1j * ones]))
        basis = np.vstack([_POSE_SPREAD * poses, self.modes])
        products = np.einsum("ip,jp->pij", basis, basis)
        grams = np.tensordot(np.repeat(~is_missing, 2, 1).astype(float), products, 1)
        grams += self.noise_variance * np.eye(len(basis))
        amounts = np.linalg.solve(grams, (deviations @ basis.T)[..., None])[..., 0]
        likeliest = self.mean + as_shapes((amounts @ basis).reshape(len(shapes), -1, 2))
        return np.where(is_missing, turn * likeliest + shift, shapes).astype(np.complex64)


def _flat(shapes: Shapes) -> Floats:
    return as_points(shapes).reshape(len(shapes), -1).astype(float)
