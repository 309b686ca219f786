"""Wide-open mouths, made from real ones. A model tells drawn teeth and tongues from real ones."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from models.recipe.head import EYE_CORNERS
from models.recipe.portrait import CHEEKS, ROWS, SCALE, TICKS, Portrait, blend, heights
from scralign_service.learning.arrays import Floats, Random

UPPER_LIP = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
LOWER_LIP = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
_CHIN, _NOSE_BASE = 152, 2
# Of a wide-open mouth, in distances between the eyes' outer corners.
_WIDTHS = (0.45, 0.75)
_ACROSS, _DOWN = np.linspace(0, 1, 48), np.linspace(0, 1, 40)


def gaps(meshes: Floats) -> Floats:
    """Between the lips, over the distance between the eyes' outer corners."""
    lips, eyes = (meshes[..., a, :] - meshes[..., b, :] for a, b in ((13, 14), EYE_CORNERS))
    return np.asarray(np.linalg.norm(lips, axis=-1) / np.linalg.norm(eyes, axis=-1))


class _Lips:
    def __init__(self, mesh: Floats) -> None:
        self.top = heights(mesh[UPPER_LIP])
        self.height = np.maximum(heights(mesh[LOWER_LIP]) - self.top, 0.5)
        self.left, self.width = float(mesh[UPPER_LIP, 0].min()), float(np.ptp(mesh[UPPER_LIP, 0]))

    @property
    def across(self) -> Floats:
        """Each column's place: 0 and 1 at the mouth's corners."""
        return np.asarray((TICKS - self.left) / self.width)

    @property
    def down(self) -> Floats:
        """Each pixel's place: 0 on the upper lip and 1 on the lower."""
        return np.asarray((ROWS - self.top) / self.height)


def interior_of(portrait: Portrait) -> Floats:
    """What lies between the lips, laid out flat, relative to the skin's tone."""
    lips = _Lips(portrait.mesh)
    x = lips.left + lips.width * _ACROSS
    y = np.interp(x, TICKS, lips.top) + _DOWN[:, None] * np.interp(x, TICKS, lips.height)
    look = map_coordinates(portrait.image, np.broadcast_arrays(y, x), np.float32, order=1)
    return np.asarray(look / (portrait.tone_at(CHEEKS) + 1))


def widen(portrait: Portrait, gap: float, rng: Random) -> None:
    """Opens an open mouth further. Its darkest rows stretch the most, and its teeth the least."""
    tones = interior_of(portrait)[:, 14:-14].mean(1)
    give = np.exp(-rng.uniform(1, 4) * (tones - tones.min())) * np.sin(np.pi * _DOWN)
    _drop_jaw(portrait, gap, give.cumsum() / give.sum(), rng)


def open_onto(portrait: Portrait, gap: float, interior: Floats, rng: Random) -> None:
    """Opens any mouth, and shows another's interior in it."""
    _drop_jaw(portrait, gap, _DOWN, rng)
    lips = _Lips(portrait.mesh)
    across, down = np.broadcast_arrays(lips.across, lips.down)
    x, y = (
        (n * (len(steps) - 1)).astype(np.float32) for n, steps in ((across, _ACROSS), (down, _DOWN))
    )
    look = cv2.remap(interior, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    inside = np.clip(np.minimum(down, 1 - down) * lips.height + 0.3, 0, 1) * (
        abs(across - 0.5) < 0.5
    )
    share = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), rng.uniform(0.7, 1.4))
    portrait.image = blend(portrait.image, look * portrait.tone_at(CHEEKS), np.asarray(share))


def _drop_jaw(portrait: Portrait, gap: float, shares: Floats, rng: Random) -> None:
    """Until the lips are `gap` apart. Each row between them moves by its share of the drop."""
    mesh, lips = portrait.mesh, _Lips(portrait.mesh)
    drop = SCALE * max(gap - float(gaps(mesh)), 0)
    rounded = np.maximum(1 - np.abs(2 * lips.across - 1) ** rng.uniform(2, 4), 0)
    opening = rounded ** rng.uniform(0.5, 1.1)
    chin_x, chin_y, _ = mesh[_CHIN].tolist()
    jaw = np.exp(-(((TICKS - chin_x) / (rng.uniform(0.8, 1.1) * SCALE)) ** 4))
    # In a scream the corners stay up, and in a yawn they follow the jaw halfway.
    corner, below = rng.uniform(0.05, 0.5), ROWS - lips.top - lips.height / 2
    cheeks = np.clip(corner + below / (0.55 * SCALE), 0, 1)
    parted = np.interp(lips.down, _DOWN, shares).astype(np.float32)
    fading = np.clip(1 - (ROWS - chin_y) / (drop + 0.5 * SCALE), 0, 1)
    lip = max(float(mesh[13, 1] - mesh[_NOSE_BASE, 1]), 2)
    rise = min(rng.uniform(0, 0.3) * lip, 0.2 * drop)
    moves = (drop - rise) * jaw * fading * (opening * parted + (1 - opening) * cheeks)
    # The upper lip rises toward the nose.
    raised = np.clip(1 - (lips.top - ROWS) / (1.3 * lip), 0, 1) * opening * (1 - parted)
    moves -= rise * raised
    # Stretched detail would turn into streaks, so it is first blurred as much across.
    stretch = np.clip(np.gradient(moves, axis=0) * (abs(lips.down - 0.5) < 0.5) - 0.3, 0, 1)
    portrait.image = blend(
        portrait.image, np.asarray(cv2.blur(portrait.image, (9, 1)), np.uint8), stretch
    )
    portrait.move_along_columns(ROWS + moves)

    places = mesh[:, 1::-1].T.copy()
    # A shut mouth's lips lie on one line, and the teacher's may cross.
    for vertices, side in ((UPPER_LIP[1:-1], -1), (LOWER_LIP[1:-1], 1)):
        x = places[1, vertices]
        edge = np.interp(x, TICKS, lips.top + (side > 0) * lips.height)
        places[0, vertices] = edge + side
    mesh[:, 1:] += map_coordinates(moves, places, order=1, mode="nearest")[:, None] * [1, 0.35]
    narrowing = 1 - min(rng.uniform(*_WIDTHS) * SCALE / lips.width, 1.1)
    _narrow(portrait, min(narrowing, 0.3) * min(1, drop / (0.25 * SCALE)))


def _narrow(portrait: Portrait, share: float) -> None:
    """The corners come in as the jaw drops, so that a smile becomes a shout."""
    mesh = portrait.mesh
    x, y = mesh[[*UPPER_LIP, *LOWER_LIP], :2].mean(0).tolist()

    def moves(columns: Floats, rows: Floats) -> Floats:
        across, down = (np.exp(-((each / (0.55 * SCALE)) ** 4)) for each in (columns - x, rows - y))
        return np.asarray(-share * (columns - x) * across * down)

    portrait.move_along_rows(TICKS + moves(TICKS, ROWS))
    mesh[:, 0] += moves(mesh[:, 0], mesh[:, 1])
