"""Turns heads, shuts eyes and opens mouths. The mesh moves with the pixels."""

import cv2
import numpy as np

from models.recipe.head import DEPTH_CELL
from models.recipe.portrait import SCALE, SIDE, Portrait, blend, filled, smooth_noise, stroked
from scralign_service.learning.arrays import Floats, Random

_UPPER_LID = [33, 246, 161, 160, 159, 158, 157, 173, 133]
_LOWER_LID = [33, 7, 163, 144, 145, 153, 154, 155, 133]
_UPPER_LIP = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
_LOWER_LIP = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
_BROW, _CHIN, _CHEEKS = 52, 152, [205, 425, 4, 199]
_TICKS = np.arange(SIDE, dtype=np.float32)
_ROWS = _TICKS[:, None]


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
    portrait.move_along_rows(cos * _TICKS - sin * depths + shift)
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


def _heights(curve: Floats) -> Floats:
    """The curve's y in each column, and its ends' beyond it."""
    order = np.argsort(curve[:, 0])
    return np.asarray(np.interp(_TICKS, curve[order, 0], curve[order, 1]), np.float32)


def shut_eye(portrait: Portrait, share: float, rng: Random, *, left: bool) -> None:
    """Draws the upper lid down over this share of the eye."""
    mesh, order = portrait.mesh, portrait.head.mirror_order if left else np.arange(468)
    upper, lower = order[_UPPER_LID], order[_LOWER_LID]
    top, bottom = _heights(mesh[upper]), _heights(mesh[lower])
    drop = share * np.maximum(bottom - top, 0)
    # The lashes go down as they are, and the skin above them stretches.
    lashes, crease = top - rng.uniform(1, 2.5), top - rng.uniform(5, 8)
    edge = top + drop
    sources = _ROWS - drop * np.clip((_ROWS - crease) / (lashes + drop - crease), 0, 1)
    columns = np.ascontiguousarray(np.broadcast_to(_TICKS, sources.shape))
    lid = cv2.remap(portrait.image, columns, sources.astype(np.float32), cv2.INTER_LINEAR)
    reach = np.clip(edge + 0.5 + share - _ROWS, 0, 1) * np.minimum(drop, 1)
    portrait.image = blend(portrait.image, np.asarray(lid, np.uint8), reach)

    skin = portrait.tone_at([*order[[_BROW, 222, 223, 230]], *_CHEEKS]) * rng.uniform(0.7, 1.05)
    before = mesh[upper]
    mesh[upper, 1:] += share * 0.88 * (mesh[lower, 1:] - mesh[upper, 1:])
    # A shut lid catches the light that the open eye's socket did not.
    bulge = filled(np.vstack([before - [0, 2, 0], mesh[upper][::-1] - [0, 1.5, 0]]), 1.3)
    portrait.image = blend(portrait.image, skin, bulge * share * rng.uniform(0.3, 0.95))
    line = stroked([mesh[upper] + [0, 0.5, 0]], rng.uniform(1, 2.2), rng.uniform(0.7, 1.3))
    dark = min(portrait.tone_at(list(upper)), 0.4 * skin) * rng.uniform(0.5, 1)
    portrait.image = blend(portrait.image, dark, line * share * rng.uniform(0.2, 0.8))


def open_mouth(portrait: Portrait, gap: float, rng: Random, *, scream: bool = False) -> None:
    """Drops the jaw by `gap` distances between the eyes' corners, and draws what that reveals.

    In a scream the mouth's corners stay up, and it narrows toward the chin.
    """
    mesh, drop = portrait.mesh, gap * SCALE
    top, bottom = _heights(mesh[_UPPER_LIP]), _heights(mesh[_LOWER_LIP])
    split = top + 0.65 * (bottom - top)
    left, right = mesh[_UPPER_LIP, 0].min() - 1, mesh[_UPPER_LIP, 0].max() + 1
    across = np.abs(2 * (_TICKS - left) / (right - left) - 1)
    opening = np.maximum(1 - across ** rng.uniform(2, 3.5), 0) ** rng.uniform(0.5, 0.8)
    jaw = np.exp(-(((_TICKS - mesh[_CHIN, 0]) / (0.85 * SCALE)) ** 4))
    corner = rng.uniform(0.25, 0.5)
    if scream:
        corner, opening = corner * rng.uniform(0, 0.6), opening ** rng.uniform(0.8, 1.8)
        jaw = jaw ** rng.uniform(0.1, 1)
    gradual = np.clip(corner + (_ROWS - split) / (0.55 * SCALE), 0, 1)
    fading = np.clip(1 - (_ROWS - mesh[_CHIN, 1]) / (drop + 0.5 * SCALE), 0, 1)
    above, below = (drop * jaw * fading * (opening * n + (1 - opening) * gradual) for n in (0, 1))
    portrait.move_along_columns(_ROWS + np.where(split < _ROWS, below, above))

    x, y = np.clip(np.rint(mesh[:, :2]), 0, SIDE - 1).astype(int).T
    is_below = mesh[:, 1] > split[x]
    is_below[_LOWER_LIP], is_below[_UPPER_LIP] = True, False
    moves = np.where(is_below, below[y, x], above[y, x])
    ends = [_UPPER_LIP[0], _UPPER_LIP[-1]]
    moves[ends] += corner * (below[y, x] - above[y, x])[ends]
    mesh[:, 1:] += moves[:, None] * [1, 0.35]

    kept = np.rint(split).astype(int).clip(0, SIDE - 1), np.arange(SIDE)
    first, last = split + above[kept], split + below[kept]
    inside = np.clip(_ROWS - first + 0.5, 0, 1) * np.clip(last - _ROWS + 0.5, 0, 1) * (opening > 0)
    interior = _interior(portrait.tone_at(_CHEEKS), _heights(mesh[_UPPER_LIP]), last, opening, rng)
    portrait.image = blend(portrait.image, interior, cv2.GaussianBlur(inside, (0, 0), 0.8))


def _interior(skin: float, top: Floats, bottom: Floats, opening: Floats, rng: Random) -> Floats:
    """A dark throat, a tongue, and often teeth."""
    height = np.maximum(bottom - top, 1)
    tongue = np.clip(((_ROWS - top) / height - rng.uniform(0.2, 0.7)) * 4, 0, 1) * opening**2
    look = skin * (rng.uniform(0.05, 0.3) + rng.uniform(0, 0.65) * tongue)
    look = look * (1 + 0.15 * smooth_noise(40, rng))
    gaps = 1 - rng.uniform(0, 0.3) * np.cos(_TICKS * np.pi / rng.uniform(4.5, 7)) ** 8
    enamel = skin * rng.uniform(0.8, 1.5) * gaps * opening
    for depth, chance, most in ((_ROWS - top, 0.65, 8), (bottom - _ROWS, 0.4, 5)):
        if rng.random() < chance:
            share = np.clip(rng.uniform(2, most) * opening - depth, 0, 1)
            look = look + share * (enamel - look)
    return np.asarray(cv2.GaussianBlur(look.astype(np.float32), (0, 0), 0.8))
