"""A first model labels the faces that the teacher could not: mostly real profiles."""

from dataclasses import dataclass

import numpy as np

import scralign
from models.recipe.portrait import CENTRE, SIDE, cut_upright, with_surroundings
from models.recipe.synthesis import Face, Studio, read_grey
from scralign_service.learning.arrays import Bytes, Floats, Random
from scralign_service.learning.face_scheme import FACE_68

_FACE_PIXELS = 135
_MIRROR_ORDER = FACE_68.mirror_order(68)
_STARTS = 6
# Of the views' mean confidence; and of their distance from their mean, in face sides.
_LEAST_CONFIDENCE, _MAX_SPREAD = 0.45, 0.022


@dataclass(frozen=True)
class Relabeller:
    studio: Studio
    student: scralign.Aligner

    def __call__(self, row: int, rng: Random) -> Face | None:
        """The mean of many views. None if they disagree."""
        photo, others = self.studio.photos[row], self.studio.surroundings
        image, share = cut_upright(read_grey(photo.path), photo.centre, photo.side / _FACE_PIXELS)
        image = with_surroundings(image, share, others[rng.integers(len(others))], rng)
        middle = np.array([CENTRE.real, CENTRE.imag])
        views, confidences = self._views(image, middle, 0.9 * _FACE_PIXELS, 0.1, rng)
        best = views[confidences.argmax(), :, :2]
        middle, side = (best.min(0) + best.max(0)) / 2, 0.9 * np.ptp(best, axis=0).max()
        if not (
            _FACE_PIXELS / 2 < side < 1.5 * _FACE_PIXELS
            and abs(complex(*middle) - CENTRE) < 0.4 * side
        ):
            return None
        views, confidences = self._views(image, middle, side, 0.04, rng)
        mean = views.mean(0)
        spread = np.linalg.norm((views - mean)[..., :2], axis=-1).mean() / side
        if confidences.mean() < _LEAST_CONFIDENCE or spread > _MAX_SPREAD:
            return None
        # Its own guesses of what is hidden would only confirm themselves.
        return Face(image, mean, np.full(len(mean), np.nan))

    def _views(
        self, image: Bytes, middle: Floats, side: float, jitter: float, rng: Random
    ) -> tuple[Floats, Floats]:
        """Each view's x, y and depth (V, 68, 3), and its confidence."""
        views, confidences = [], []
        for mirrored in [False, True] * _STARTS:
            centre = np.clip(middle + rng.normal(0, jitter * side, 2), 0, SIDE - 1)
            half = side / 2 * np.exp(rng.normal(0, jitter))
            box, roll = [*centre - half, *centre + half], rng.normal(0, 100 * jitter)
            face = self.student.align(image, box, mirrored=mirrored, roll=roll)
            assert face.depths is not None
            view = np.column_stack([face.points, face.depths])
            views.append(view[_MIRROR_ORDER] if mirrored else view)
            confidences.append(face.confidence)
        return np.array(views), np.array(confidences)
