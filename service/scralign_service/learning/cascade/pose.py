"""The neutral shape that a pose is measured from, and each point's say in that."""

import numpy as np
from scipy.spatial.transform import Rotation

from scralign_service.learning.arrays import Floats, as_points, spaced_rows
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.scheme import Scheme

_MAX_FACES, _ROUNDS = 4000, 5


def _turned_onto(neutral: Floats, shapes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The shapes at the neutral one's place, size and pose; and the rotations from it to them."""
    neutral, shapes = neutral - weights @ neutral, shapes - (weights @ shapes)[:, None]
    u, _, vt = np.linalg.svd(shapes.swapaxes(1, 2) @ (weights[:, None] * neutral))
    u[..., 2] *= np.linalg.det(u @ vt)[:, None]
    shapes = shapes @ u @ vt
    sizes = np.sqrt((shapes**2).sum(-1) @ weights / ((neutral**2).sum(-1) @ weights))
    return shapes / sizes[:, None, None], u @ vt


def pose_weights(faces: Faces, scheme: Scheme) -> Floats:
    """(P, 3), as the model file holds them. A point counts less the more it moves by itself.

    Without a neutral shape in the scheme, a pose of zero is the data's mean pose.
    """
    rows = np.flatnonzero(~np.isnan(faces.depths).all(1))
    rows = rows[spaced_rows(min(len(rows), _MAX_FACES), len(rows))]
    is_known = ~np.isnan(faces.depths[rows])
    typical = np.nansum(faces.depths[rows], 0) / np.maximum(is_known.sum(0), 1)
    depths = np.where(is_known, faces.depths[rows], typical)
    shapes = np.dstack([as_points(faces.shapes[rows]), depths]).astype(float)
    if (order := scheme.mirror_order(shapes.shape[1])) is not None:
        shapes = np.vstack([shapes, shapes[:, order] * [-1, 1, 1]])

    neutral = np.array(scheme.neutral_shape or shapes[0])
    weights = np.full(len(neutral), 1 / len(neutral))
    for _ in range(_ROUNDS):
        aligned, rotations = _turned_onto(neutral, shapes, weights)
        variances = aligned.var(0).sum(-1) + 1e-12
        # The floor keeps a few still points, close together, from having all the say.
        weights = 1 / (variances + np.median(variances))
        weights /= weights.sum()
        if not scheme.neutral_shape:
            neutral = Rotation.from_matrix(rotations).mean().apply(aligned.mean(0))
    weighted = weights[:, None] * (neutral - weights @ neutral)
    return np.asarray(weighted / np.abs(weighted).max())
