"""Turns, lifts and lowers heads. The mesh moves with the pixels."""

import cv2
import numpy as np

from models.recipe.head import DEPTH_CELL
from models.recipe.portrait import SCALE, SIDE, TICKS, Portrait
from scralign_service.learning.arrays import Floats, Random


def _depths(portrait: Portrait, rng: Random) -> Floats:
    """Of every pixel: the face, a ball for the rest of the head, and a plane behind them."""
    pose, face = portrait.head.pose(portrait.mesh), portrait.head.depth_map(portrait.mesh, SIDE)
    ticks = (np.arange(len(face), dtype=np.float32) + 0.5) * DEPTH_CELL
    x, y, z = pose(np.array([0, -0.05, 0.85]))
    outside = ((ticks - x) / (0.92 * SCALE)) ** 2 + ((ticks[:, None] - y) / (1.12 * SCALE)) ** 2
    plane = z + rng.uniform(-0.1, 0.15) * SCALE
    ball = np.minimum(plane, z - 0.9 * SCALE * np.sqrt(np.maximum(1 - outside, 0)))
    is_face = np.isfinite(face)
    known = np.where(is_face, face, 0).astype(np.float32)
    # The surface is carried a little past the mesh, so that the outline moves with it.
    nearness = cv2.GaussianBlur(is_face.astype(np.float32), (0, 0), 2.5)
    carried = cv2.GaussianBlur(known, (0, 0), 2.5) / np.maximum(nearness, 1e-6)
    share = np.clip(3 * nearness, 0, 1)
    depths = np.where(is_face, known, share * carried + (1 - share) * ball).astype(np.float32)
    return np.asarray(cv2.resize(cv2.GaussianBlur(depths, (0, 0), 0.7), (SIDE, SIDE)))


def _rotate_along_rows(portrait: Portrait, depths: Floats, degrees: float) -> None:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    x, z = portrait.mesh[:, 0].copy(), portrait.mesh[:, 2].copy()
    moved = cos * x - sin * z
    shift = (SIDE - 1 - moved.min() - moved.max()) / 2
    portrait.move_along_rows(cos * TICKS - sin * depths + shift)
    portrait.mesh[:, 0], portrait.mesh[:, 2] = moved + shift, sin * x + cos * z


def turn_right(portrait: Portrait, degrees: float, rng: Random) -> None:
    _rotate_along_rows(portrait, _depths(portrait, rng), degrees)


def lift(portrait: Portrait, degrees: float, rng: Random) -> None:
    """Or lowers it, if `degrees` is negative."""
    depths = _depths(portrait, rng).T

    def reverse() -> None:
        if degrees > 0:
            portrait.image = np.ascontiguousarray(portrait.image[:, ::-1])
            portrait.mesh[:, 0] = SIDE - 1 - portrait.mesh[:, 0]

    portrait.transpose()
    reverse()
    _rotate_along_rows(portrait, depths[:, ::-1] if degrees > 0 else depths, abs(degrees))
    reverse()
    portrait.transpose()
