"""The teacher's mesh as a surface: its neutral shape, its pose, and what of it can be seen."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from scralign_service.learning.arrays import Flags, Floats, Indices

EYE_CORNERS = (33, 263)
# The right eye's, from its outer corner.
UPPER_LID = [33, 246, 161, 160, 159, 158, 157, 173, 133]
LOWER_LID = [33, 7, 163, 144, 145, 153, 154, 155, 133]
_SURFACE_STEP = 0.016
DEPTH_CELL = 3
# In distances between the eyes' outer corners. A surface this much nearer hides a point.
_HIDING_DEPTH = 0.13


@dataclass(frozen=True)
class Pose:
    """From the neutral head's frame to a photo."""

    rotation: Floats
    scale: float
    centre: Floats

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(self.scale * points @ self.rotation.T + self.centre)

    @property
    def yaw_and_pitch(self) -> tuple[float, float]:
        """Degrees, toward the image's right and upward."""
        yaw, pitch, _ = -Rotation.from_matrix(self.rotation).as_euler("YXZ", degrees=True)
        return yaw, pitch


def fit_pose(neutral: Floats, mesh: Floats) -> Pose:
    source, target = neutral - neutral.mean(0), mesh - mesh.mean(0)
    u, singular, vt = np.linalg.svd(target.T @ source)
    u[:, 2] *= np.linalg.det(u @ vt)
    scale = singular.sum() / (source**2).sum()
    return Pose(u @ vt, scale, mesh.mean(0) - scale * u @ vt @ neutral.mean(0))


@dataclass(frozen=True)
class Head:
    neutral: Floats
    """(468, 3), symmetric. The outer corners of the eyes are at x = ±0.5, y = 0 and z = 0."""
    mirror_order: Indices

    @classmethod
    def average(cls, frontal: Floats, mirror_order: Indices) -> "Head":
        """Of meshes that look straight at the camera, which defines a pose of zero."""
        right, left = frontal[:, EYE_CORNERS, None].swapaxes(0, 1)
        meshes = (frontal - (left + right) / 2) / np.linalg.norm(left - right, axis=-1)[..., None]
        mean = meshes.mean(0)
        return cls((mean + mean[mirror_order] * [-1, 1, 1]) / 2, mirror_order)

    def pose(self, mesh: Floats) -> Pose:
        # The jaw moves by itself.
        rigid = self.neutral[:, 1] < self.neutral[0, 1]
        return fit_pose(self.neutral[rigid], mesh[rigid])

    @cached_property
    def _triangles(self) -> Delaunay:
        return Delaunay(self.neutral[:, :2])

    def weights(self, places: Floats) -> csr_array:
        """From a mesh to the points of its surface that lie at these x, y on the neutral head."""
        triangle = self._triangles.find_simplex(places)
        assert (triangle >= 0).all()
        affine = self._triangles.transform[triangle]
        shares = np.einsum("nij,nj->ni", affine[:, :2], places - affine[:, 2])
        shares = np.column_stack([shares, 1 - shares.sum(1)])
        cells = np.arange(len(places)).repeat(3), self._triangles.simplices[triangle].ravel()
        return csr_array((shares.ravel(), cells), (len(places), len(self.neutral)))

    @cached_property
    def _surface(self) -> csr_array:
        ticks = np.arange(-2, 2, _SURFACE_STEP)
        places = np.stack(np.meshgrid(ticks, ticks), -1).reshape(-1, 2)
        return self.weights(places[self._triangles.find_simplex(places) >= 0])

    def depth_map(self, mesh: Floats, side: int) -> Floats:
        """The nearest surface in each cell of DEPTH_CELL pixels; infinite beside the face."""
        cells = side // DEPTH_CELL
        points = np.vstack([self._surface @ mesh, mesh]).astype(np.float32)
        x, y = np.clip((points[:, :2].T + 0.5) / DEPTH_CELL, 0, cells - 1).astype(int)
        depths = np.full(cells * cells, np.inf, np.float32)
        np.minimum.at(depths, y * cells + x, points[:, 2])
        # A cheek that faces the camera in profile has few samples, and gaps between them.
        closed = cv2.morphologyEx(
            depths.reshape(cells, cells), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)
        )
        return np.asarray(closed)

    def hides(self, mesh: Floats, points: Floats, side: int, is_outline: Flags) -> Flags:
        depths = self.depth_map(mesh, side)
        x, y = np.clip((points[:, :2].T + 0.5) / DEPTH_CELL, 0, len(depths) - 1).astype(int)
        # The surface is edge-on at the outline, so there only a wholly covered point is hidden.
        nearest = np.where(is_outline, cv2.dilate(depths, np.ones((3, 3)))[y, x], depths[y, x])
        return np.asarray(points[:, 2] - nearest > _HIDING_DEPTH * self.pose(mesh).scale)
