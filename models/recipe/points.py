"""From the teacher's mesh to the 68 points in dlib's order, by their written definitions.

Each point is a blend of vertices. Where the London set's people marked the same feature, the
point is moved by its mean distance from their marks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from models.recipe.head import LOWER_LID, UPPER_LID, Head
from scralign_service.learning.arrays import Floats
from scralign_service.learning.face_scheme import FACE_68

# The subject's right half and the middle. The left half follows by symmetry.
_JAW = [127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152]
_UPPER_BROW, _LOWER_BROW = [70, 63, 105, 66, 107], [46, 53, 52, 65, 55]
_NOSE_RIDGE = [168, 6, 197, 195, 5, 4]
_VERTICES = {31: [98], 32: [97], 33: [2], 48: [61], 49: [39, 40], 50: [37], 51: [0], 57: [17]}
_VERTICES |= {58: [84, 84, 181], 59: [91, 181], 60: [78], 61: [81, 82], 62: [13], 66: [14]}
_VERTICES |= {67: [87, 178]}

_LONDON_JAW = [109, 110, 111, 125, 126, 127, 128, 129]
_LONDON_BROW = [71, 72, 73, 74, 75]
_LONDON_MARKS = {31: [63, 64], 33: [55], 36: [18], 39: [22], 48: [87], 51: [90], 57: [106]}

_JAW_POINTS = [*range(8), *range(9, 17)]
# How far toward the middle of the face an outline point may move, as a share of its distance.
_MARCH = np.linspace(0.995, 0.3, 24)
_MARCH_SOFTNESS = 0.004


def _along(curve: Floats, values: Floats, fractions: Floats) -> Floats:
    """`values` at these fractions of the curve's length."""
    lengths = np.r_[0, np.linalg.norm(np.diff(curve[:, :2], axis=0), axis=1).cumsum()]
    return np.asarray(CubicSpline(lengths / lengths[-1], values)(fractions))


def vertex_blends(head: Head) -> Floats:
    """(68, 468)"""
    unit, blends = np.eye(len(head.neutral)), np.zeros((68, len(head.neutral)))

    def along(vertices: list[int], fractions: Sequence[float] | Floats) -> Floats:
        return _along(head.neutral[vertices], unit[vertices], np.asarray(fractions))

    fifths = np.linspace(0, 1, 5)
    blends[:9] = along(_JAW, np.linspace(0, 1, 9))
    blends[17:22] = (along(_UPPER_BROW, fifths) + along(_LOWER_BROW, fifths)) / 2
    blends[27:31] = along(_NOSE_RIDGE, np.linspace(0.06, 1, 4))
    blends[36:40] = along(UPPER_LID, np.linspace(0, 1, 4))
    blends[40:42] = along(LOWER_LID[::-1], [1 / 3, 2 / 3])
    for point, vertices in _VERTICES.items():
        blends[point] = unit[vertices].mean(0)
    mirrored = blends[FACE_68.mirror_order(68)][:, head.mirror_order]
    return np.where(blends.any(1, keepdims=True), blends, mirrored)


def _london_points(marks: Floats) -> Floats:
    """(68, 2) from the London set's 189; NaN where it has no such point."""
    points = np.full((68, 2), np.nan)
    # Its outline begins a little above the eyes.
    points[:9] = _along(marks[_LONDON_JAW], marks[_LONDON_JAW], np.linspace(0.03, 1, 9))
    # It marks the brow's edges, and the points lie on the brow, near its top.
    upper = marks[_LONDON_BROW]
    lower = marks[[71, 83, 83, 84, 76]]
    lower[2] = (marks[83] + marks[84]) / 2
    brow = upper + np.array([0, 0.3, 0.3, 0.3, 0.6])[:, None] * (lower - upper)
    points[17:22] = _along(brow, brow, np.linspace(0, 1, 5))
    for point, numbers in _LONDON_MARKS.items():
        points[point] = marks[numbers].mean(0)
    points[32] = (points[31] + points[33]) / 2
    return points


@dataclass(frozen=True)
class PointRule:
    head: Head
    blends: Floats
    offsets: Floats
    """(68, 3), in the neutral head's frame."""
    cheeks: Floats
    """(16, steps, 468): for each jaw point, a level path across the cheek."""

    @classmethod
    def calibrated(cls, head: Head, meshes: Floats, marks: Floats) -> Self:
        blends, gaps = vertex_blends(head), []
        for mesh, own_marks in zip(meshes, marks, strict=True):
            pose = head.pose(mesh)
            gap = _london_points(own_marks) - (blends @ mesh)[:, :2]
            gaps.append(np.nan_to_num(gap) @ pose.rotation[:2] / pose.scale)
        offsets, order = np.mean(gaps, 0) * [1, 1, 0], FACE_68.mirror_order(68)
        offsets += offsets[order] * [-1, 1, 1]
        offsets[order == np.arange(68)] /= 2
        starts = (blends @ head.neutral)[_JAW_POINTS, :2]
        # A hair inside the outline, where the surface is.
        starts = starts + 0.03 * (head.neutral[:, :2].mean(0) - starts)
        paths = [np.column_stack([x * _MARCH, np.full_like(_MARCH, y)]) for x, y in starts]
        cheeks = np.stack([head.weights(path).toarray() for path in paths])
        cheeks[:, 0] = blends[_JAW_POINTS]
        return cls(head, blends, offsets, cheeks)

    @property
    def neutral(self) -> Floats:
        return np.asarray(self.blends @ self.head.neutral + self.offsets)

    def __call__(self, mesh: Floats) -> Floats:
        """(68, 3). On the far side of a turned head, the jaw's points keep to the outline."""
        pose, points = self.head.pose(mesh), self.blends @ mesh
        paths = self.cheeks @ mesh
        across = pose.rotation[:2, 0] / np.linalg.norm(pose.rotation[:2, 0])
        # In full profile the head's own x says nothing of direction, but its y still does.
        if abs(pose.rotation[2, 0]) > 0.7:
            across = np.array([1, -1]) * pose.rotation[1::-1, 1]
        sides = np.sign(self.neutral[_JAW_POINTS, 0])[:, None]
        shares = softmax(sides * (paths[..., :2] @ across) / (_MARCH_SOFTNESS * pose.scale), 1)
        points[_JAW_POINTS] = (shares[..., None] * paths).sum(1)
        return np.asarray(points + pose.scale * self.offsets @ pose.rotation.T)
