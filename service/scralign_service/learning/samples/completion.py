"""Estimates of missing points, from a face's other points and from the faces that have them.

They place crops, boxes and warps, and give lengths to measure errors against. They are never a
target to learn, nor a truth to score against.
"""

import numpy as np

from scralign_service.learning.arrays import Shapes
from scralign_service.learning.data.shape_model import ShapeModel

_FACES_AT_ONCE, _FACES_FOR_A_RARE_POINT = 2000, 20
_MAX_MODES = 30


def complete(shapes: Shapes) -> Shapes:
    """(N, P) with each NaN estimated, but for points that no face has.

    Each face needs two labelled points that do not coincide.
    """
    if not np.isnan(shapes[:, ~np.isnan(shapes).all(0)]).any():
        return shapes
    chosen, completed = _examples(shapes), shapes.copy()
    model = ShapeModel.fitted(chosen, min(_MAX_MODES, len(chosen) // 4, shapes.shape[1] // 2))
    for first in range(0, len(shapes), _FACES_AT_ONCE):
        rows = slice(first, first + _FACES_AT_ONCE)
        completed[rows] = model.complete(shapes[rows])
    return completed


def _examples(shapes: Shapes) -> Shapes:
    """A bounded number of faces, among which every point is labelled."""
    is_chosen = np.arange(len(shapes)) % (1 + len(shapes) // _FACES_AT_ONCE) == 0
    for point in shapes.T:
        is_chosen[np.flatnonzero(~np.isnan(point))[:_FACES_FOR_A_RARE_POINT]] = True
    return np.asarray(shapes[is_chosen])
