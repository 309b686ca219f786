"""Masks, sunglasses and hands, drawn on a portrait."""

import cv2
import numpy as np

from models.recipe.portrait import SCALE, SIDE, Portrait, blend, filled, smooth_noise, stroked
from scralign_service.learning.arrays import Bytes, Floats, Random

_CHEEKS = [205, 425, 4, 9]
_CIRCLE = np.linspace(0, 2 * np.pi, 40)


def _shadow(portrait: Portrait, share: Floats, rng: Random) -> None:
    cast = cv2.blur(np.roll(share, rng.integers(-3, 6, 2), (0, 1)), (9, 9))
    portrait.image = blend(portrait.image, 0, cast * rng.uniform(0, 0.45))


def wear_mask(portrait: Portrait, cloth: Bytes, rng: Random, kind: str = "") -> None:
    """Over the nose and the chin, in plain or patterned cloth; or of a "flat" or "bold" kind."""
    neutral, pose = portrait.head.neutral, portrait.head.pose(portrait.mesh)
    top = rng.uniform(0.03, 0.27) if rng.random() < 0.88 else rng.uniform(0.45, 0.6)
    slope, half_width = rng.uniform(0.05, 0.4), rng.uniform(0.62, 0.9)
    x, y = np.abs(neutral[:, 0]), neutral[:, 1]
    under = (y > top + slope * x) & (x < half_width)
    # Cloth stands off the lips, and hangs below the chin.
    bulges = np.array([[0, 0.75, -rng.uniform(0.4, 0.62)], [0, rng.uniform(1.25, 1.5), 0]])
    points = np.vstack([portrait.mesh[under], pose(bulges)])[:, :2].astype(np.float32)
    points += rng.uniform(0, 0.06) * (points - points.mean(0))
    share = filled(np.asarray(cv2.convexHull(points), np.float32)[:, 0], rng.uniform(0.6, 1.3))

    tone = rng.choice([rng.uniform(10, 60), rng.uniform(60, 170), rng.uniform(150, 245)])
    pattern = cloth.astype(np.float32)
    look = (
        pattern if rng.random() < 0.25 else tone + (pattern - pattern.mean()) * rng.uniform(0, 0.3)
    )
    if kind == "flat":
        # In grey, a coloured mask in even light can be just the tone of the skin.
        portrait.cover(
            rng.choice([tone, portrait.tone_at(_CHEEKS) * rng.uniform(0.8, 1.15)]), share
        )
        return
    if kind == "bold":
        look = bold_print(cloth, rng)
    light = 1 + rng.uniform(0.03, 0.14) * smooth_noise(int(rng.integers(5, 16)), rng)
    if rng.random() < 0.55:
        across, sag = np.linspace(-0.65, 0.65, 11), rng.uniform(-0.3, 0.3)
        rows = np.linspace(top + 0.15, 1.1, rng.integers(3, 7))
        pleats = [np.c_[across, y + sag * across**2, 1.6 * across**2 - 0.45] for y in rows]
        folds = stroked([pose(pleat) for pleat in pleats], rng.uniform(1, 4), rng.uniform(0.8, 2))
        light *= 1 - rng.uniform(0.05, 0.4) * (folds - 0.5 * np.roll(folds, -3, 0))
    if rng.random() < 0.3:
        seam = pose(np.array([[0, top, -0.35], [0, 0.45, -0.55], *bulges]))
        light *= 1 + rng.uniform(-0.35, 0.25) * stroked([seam], rng.uniform(1, 3))

    for side in _near_sides(portrait):
        straps = (
            [[0.6, top + 0.6 * slope, 0.1], [0.82, 0.1, 0.7]],
            [[0.5, 1, 0.2], [0.78, 0.5, 0.75]],
        )
        lines = stroked(
            [pose(np.array(each) * [side, 1, 1]) for each in straps], rng.uniform(1, 2.5)
        )
        portrait.image = blend(portrait.image, rng.choice([tone, 220]), lines * rng.uniform(0.4, 1))
    _shadow(portrait, share, rng)
    portrait.cover(look * light, share)


def bold_print(cloth: Bytes, rng: Random) -> Floats:
    """The cloth at full contrast, often shrunk and repeated, or woven in stripes or checks."""
    look = np.asarray(cv2.equalizeHist(cloth), np.float32)
    if rng.random() < 0.6:
        tile = cv2.resize(look, (int(rng.integers(5, 60)),) * 2, interpolation=cv2.INTER_AREA)
        look = np.tile(tile, (SIDE // len(tile) + 1,) * 2)[:SIDE, :SIDE].astype(np.float32)
    elif rng.random() < 0.6:
        waves = rng.uniform(0.2, 1.2) * np.exp(1j * (rng.uniform(0, np.pi) + np.array([0, 1.57])))
        y, x = np.indices(look.shape)
        bands = [np.sin(k.real * x + k.imag * y) > rng.uniform(0, 0.7) for k in waves]
        look = (bands[0] + rng.choice([0.0, 1.0]) * bands[1]).astype(np.float32)
    look = (look - look.mean()) / (look.std() + 1e-3) * rng.uniform(8, 70) + rng.uniform(30, 220)
    return np.asarray(np.clip(cv2.GaussianBlur(look, (0, 0), 0.7), 0, 255))


def wear_scarf(portrait: Portrait, cloth: Bytes, rng: Random) -> None:
    """Pulled up over the nose, and covering the ears' lobes and the neck."""
    neutral, pose = portrait.head.neutral, portrait.head.pose(portrait.mesh)
    top, slope = rng.uniform(0.08, 0.4), rng.uniform(-0.1, 0.25)
    under = neutral[:, 1] > top + slope * np.abs(neutral[:, 0])
    width, length = rng.uniform(0.2, 1.2), rng.uniform(1.4, 2.2)
    hem = pose(np.array([[-width, length, 0.4], [width, length, 0.4], [0, length, -0.2]]))
    points = np.vstack([portrait.mesh[under], hem])[:, :2].astype(np.float32)
    share = filled(np.asarray(cv2.convexHull(points), np.float32)[:, 0], rng.uniform(0.6, 1.3))
    look = bold_print(cloth, rng) if rng.random() < 0.65 else rng.uniform(15, 235)
    _shadow(portrait, share, rng)
    portrait.cover(look * (1 + rng.uniform(0, 0.15) * smooth_noise(14, rng)), share)


def _near_sides(portrait: Portrait) -> list[int]:
    away = portrait.head.pose(portrait.mesh).rotation[2, 0]
    return [side for side in (-1, 1) if side * away < 0.2]


def wear_sunglasses(portrait: Portrait, scene: Bytes, rng: Random) -> None:
    """Round to square, and dark to mirrored."""
    pose, squareness = portrait.head.pose(portrait.mesh), rng.uniform(0.45, 1)
    width, height, middle = (
        rng.uniform(0.24, 0.33),
        rng.uniform(0.15, 0.28),
        rng.uniform(-0.02, 0.07),
    )
    x, y = (
        np.sign(wave) * np.abs(wave) ** squareness for wave in (np.cos(_CIRCLE), np.sin(_CIRCLE))
    )
    x = rng.uniform(0.36, 0.4) + width * x * (1 - rng.uniform(0, 0.2) * y)
    lens = np.c_[x, middle + height * y, rng.uniform(0.1, 0.6) * x**2 - 0.3]
    lenses = [pose(lens * [side, 1, 1]) for side in (-1, 1)]
    share = np.maximum(*map(filled, lenses))

    reflection = scene.astype(np.float32)
    if rng.random() < 0.75:
        look = rng.uniform(3, 50) + reflection * rng.uniform(0, 0.2)
    else:
        look = rng.uniform(20, 150) + reflection * rng.uniform(0, 0.6)
    _shadow(portrait, share, rng)
    # The eye often shows faintly.
    portrait.cover(look + portrait.image * max(0, rng.uniform(-0.15, 0.17)), share)

    hinge = lens[0] - [0, 0.08, 0]
    frame = [*lenses, pose(np.array([[-0.12, -0.05, -0.3], [0.12, -0.05, -0.3]]))]
    frame += [pose(np.array([hinge, [0.84, 0, 0.8]]) * [n, 1, 1]) for n in _near_sides(portrait)]
    tone = rng.uniform(5, 50) if rng.random() < 0.7 else rng.uniform(50, 240)
    portrait.cover(tone, stroked(frame, rng.uniform(1, 5)))


def raise_hand(portrait: Portrait, rng: Random) -> None:
    """In the face's own tone, with its fingertips somewhere on the face."""
    tip = complex(*portrait.mesh[rng.integers(468), :2])
    # From below, and from the side that it covers, so that some of the face stays in sight.
    outward = (tip - portrait.mesh[:, 0].mean()).real / SCALE
    down = 1j * np.exp(1j * rng.normal(-2.2 * outward, 0.45)) * SCALE * rng.uniform(0.85, 1.2)
    if tip.imag < portrait.mesh[4, 1] and abs(outward) < 0.2:
        tip = complex(tip.real, portrait.mesh[4, 1])
    reach, spread = rng.uniform(0.3, 0.85), rng.uniform(0, 0.2)

    def path(*places: complex) -> Floats:
        """x runs from the fingertips to the wrist."""
        return np.asarray(tip + down * np.array(places)).view(float).reshape(-1, 2)

    parts = [(path(reach + 0.3, reach + 0.6), 0.8), (path(reach + 0.8, 4), 0.62)]
    parts.append((path(reach + 0.6, reach + rng.choice([-0.62j, 0.62j])), 0.21))
    for finger in np.arange(4) - 1.5:
        length = reach - 0.07 * finger**2 if rng.random() < 0.85 else 0.1
        base = reach + 0.2j * finger
        parts.append((path(base + 0.15, base - length + 1j * spread * finger * length), 0.18))
    shapes = [stroked([line], width * abs(down), 0.9) for line, width in parts]
    share = np.max(shapes, 0)
    look = np.zeros((SIDE, SIDE), np.float32)
    for shape in shapes:
        rounded = 0.45 + 0.55 * cv2.blur(np.maximum(shape, shapes[0]), (11, 11))
        look += shape * (rounded - look)
    look = look / np.maximum(share, 0.01) * portrait.tone_at(_CHEEKS) * rng.uniform(0.75, 1.25)
    _shadow(portrait, share, rng)
    light = 1 + 0.12 * smooth_noise(10, rng) + 0.04 * smooth_noise(60, rng)
    portrait.cover(look * light, share)
