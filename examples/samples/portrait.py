"""NASA's public-domain portrait of Eileen Collins, warped so that the head turns, blinks and yawns.

Places are in pixels of a 256-pixel square of the photo, so no model has a part in the result.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Field = NDArray[np.floating]

ZOOM = 1.5
SIDE = round(256 * ZOOM)
_Y, _X = np.indices((SIDE, SIDE), np.float32) / ZOOM
_HEAD_X, _HEAD_Y, _NECK_Y = 130, 118, 190
_EYES = ((107.5, 101.0), (149.5, 103.2))


class Look(NamedTuple):
    """Angles are roughly degrees, from the photo's own pose. The rest are from 0 to 1."""

    yaw: float = 0
    pitch: float = 0
    roll: float = 0
    blink: float = 0
    yawn: float = 0


def photo() -> Image:
    return np.ascontiguousarray(skimage.data.astronaut()[..., ::-1])  # RGB to BGR


@cache
def _still() -> Image:
    square = photo()[:256, 96:352]
    return np.asarray(cv2.resize(square, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC), np.uint8)


@lru_cache(1)
def portrait(look: Look) -> Image:
    image = _still()
    if look.blink:
        image = _shut_eyes(image, look.blink)
    if look.yawn:
        image = _drop_jaw(image, look.yawn)
    return _turn(image, look)


def _sampled(image: Image, x: Field, y: Field) -> Image:
    columns, rows = (np.asarray(ZOOM * each, np.float32) for each in (x, y))
    moved = cv2.remap(image, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.uint8)


def _painted(image: Image, colour: Field | tuple[int, int, int], share: Field) -> Image:
    cover = np.clip(share, 0, 1)[..., None]
    return np.asarray(image * (1 - cover) + cover * colour, np.uint8)


def _shut_eyes(image: Image, share: float) -> Image:
    for x, y in _EYES:
        arch = np.clip(1 - ((_X - x) / 11.5) ** 2, 0, 1)
        level = y + 0.05 * (_X - x) + 1
        crease, edge = level - 9 * arch, level + (8 * share - 5.5) * arch
        lid = np.clip((_Y - crease) / 3, 0, 1) * np.clip(edge - _Y + 0.5, 0, 1)
        image = _painted(image, (140, 168, 205), lid * np.minimum(4 * arch, 1) * share**0.3)
        image = _painted(image, (30, 40, 55), np.exp(-((_Y - edge) ** 2) / 1.2) * arch**0.4 * 0.9)
    return image


def _drop_jaw(image: Image, share: float) -> Image:
    arch = np.clip(1 - ((_X - 127.5) / 21) ** 2, 0, 1)
    teeth = 140.5 + (9 - 3 * share) * arch
    drop = 24 * share * np.exp(-(((_X - 127.5) / 42) ** 4))
    gap = drop * arch**0.5
    # The lower lip goes down by the gap, the chin by the whole drop, and the collar stays.
    below = _Y - teeth - gap
    shift = gap + (drop - gap) * np.clip(below / 30, 0, 1)
    shift *= np.clip((250 - _Y) / 45, 0, 1)
    lip = 140.5 + 9 * arch
    rows = np.maximum(_Y - shift + (lip - teeth) * np.clip(1 - below / 30, 0, 1), lip)
    image = _sampled(image, _X, np.where(teeth < _Y, rows, _Y))
    tongue = np.clip(1 + below / 12, 0, 1)[..., None] * arch[..., None]
    inside = np.clip(_Y - teeth + 0.5, 0, 1) * np.clip(0.5 - below, 0, 1) * np.minimum(gap, 1)
    image = _painted(image, (22, 18, 45) + tongue * (55, 55, 105), inside)
    # The smile narrows, and its corners come down.
    near = share * np.exp(-(((_X - 127.5) / 36) ** 4) - ((_Y - 152) / 26) ** 4)
    corners = np.clip(np.abs(_X - 127.5) / 18, 0, 1) ** 2
    return _sampled(image, _X + 0.2 * near * (_X - 127.5), _Y - 6 * near * corners)


@cache
def _head() -> tuple[Field, Field]:
    """How far each pixel stands out toward the camera, and how much of it moves with the head."""
    radius = np.hypot((_X - _HEAD_X) / 66, (_Y - _HEAD_Y) / 100)
    height = 58 * np.clip(1 - ((_X - 129) / 62) ** 2 - ((_Y - _HEAD_Y) / 110) ** 2, 0, 1)
    nose = 20 * np.exp(-(((_X - 128) / 9) ** 2) - ((_Y - 124) / np.where(_Y < 124, 20, 8)) ** 2)
    share = np.clip((2 - radius) / 0.7, 0, 1) * np.clip((_NECK_Y + 45 - _Y) / 55, 0, 1)
    return cv2.GaussianBlur(height, (0, 0), 5 * ZOOM) + nose, share


def _sources(places: Field, moved: Field) -> Field:
    """Where each pixel of a row comes from, if the row's pixels go from `places` to `moved`."""
    rows = zip(places, np.maximum.accumulate(moved, axis=1), strict=True)
    return np.array([np.interp(before, after, before) for before, after in rows])


def _turn(image: Image, look: Look) -> Image:
    height, share = _head()
    yaw, pitch, roll = map(math.radians, look[:3])
    if pitch:
        image = _sampled(image, _X, _sources(_Y.T, (_Y - share * math.sin(pitch) * height).T).T)
    across = share * ((math.cos(yaw) - 1) * (_X - _HEAD_X) / 2 + math.sin(yaw) * (height - 20))
    # Where a row folds, the side that turns toward the camera stays in front.
    side = -1 if yaw < 0 else 1
    sources = _sources(side * _X[:, ::side], side * (_X + across)[:, ::side])
    image = _sampled(image, side * sources[:, ::side], _Y)
    neck = _HEAD_X + 1j * _NECK_Y
    turns = np.exp(-1j * roll * np.clip((250 - _Y[:, :1]) / 65, 0, 1))
    rolled = neck + (_X + 1j * _Y - neck) * turns
    return _sampled(image, rolled.real, rolled.imag)
