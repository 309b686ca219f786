"""Changes of lighting, focus and noise, and occluders. None of them moves a landmark."""

import cv2
import numpy as np

from scralign_service.learning.arrays import Bytes, Flags, Random, Shapes, as_points
from scralign_service.learning.samples.crops import Crops

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_GRAIN_SHIFT = 64
_SMALL_BOX_PIXELS = (18, 48)


def vary_appearance(crops: Crops, strength: float, rng: Random) -> None:
    """In place. `strength` scales how often each change is made."""
    noise = rng.normal(128, 32, (crops.side + _GRAIN_SHIFT,) * 2).clip(0, 255).astype(np.uint8)

    def happens(chance: float) -> bool:
        return rng.random() < strength * chance

    for image, shape, visible in zip(crops.images, crops.shapes, crops.visible, strict=True):
        if happens(0.4):
            other = crops.images[rng.integers(len(crops))]
            visible[_occlude(image, other, shape, crops.box_pixels, rng)] = 0
        if happens(0.15):
            _draw_strands(image, crops.box_pixels, rng)
        if happens(0.5):
            _shade(image, rng)
        _change_tone(image, rng)
        if happens(0.2):
            cv2.GaussianBlur(image, (0, 0), crops.box_pixels * rng.uniform(0.004, 0.016), image)
        elif happens(0.08):
            _lose_detail(image, rng.uniform(*_SMALL_BOX_PIXELS) / crops.box_pixels)
        if is_dim := happens(0.08):
            cv2.convertScaleAbs(image, image, rng.uniform(0.15, 0.45))
        if is_dim or happens(0.3):
            top, left = rng.integers(_GRAIN_SHIFT, size=2)
            gain = rng.uniform(1, 4 if is_dim else 8) / 32
            grain = noise[top : top + crops.side, left : left + crops.side]
            cv2.addWeighted(image, 1, grain, gain, -128 * gain, image)
        if happens(0.07):
            visible[_cut_by_an_edge(image, shape, rng)] = 0


def _occlude(image: Bytes, other: Bytes, shape: Shapes, box_pixels: float, rng: Random) -> Flags:
    """Covers an ellipse with an unrelated piece of another crop. Returns the points under it."""
    side, near = len(image), shape[rng.integers(len(shape))]
    half = max(2, min(side // 2, round(box_pixels * rng.uniform(0.1, 0.3))))
    centre = np.array([near.imag, near.real]) + rng.normal(0, 0.1 * box_pixels, 2)
    top, left = np.clip(centre - half, 0, side - 2 * half).astype(int)
    from_top, from_left = rng.integers(side - 2 * half + 1, size=2)
    mask = np.zeros((2 * half, 2 * half), np.uint8)
    axes = (half, round(half * rng.uniform(0.3, 1)))
    cv2.ellipse(mask, (half, half), axes, rng.uniform(0, 180), 0, 360, 1, -1)
    piece = other[from_top : from_top + 2 * half, from_left : from_left + 2 * half].T
    np.copyto(image[top : top + 2 * half, left : left + 2 * half], piece, where=mask.view(bool))
    x, y = np.rint(as_points(shape) - (left, top)).astype(int).T
    is_near = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < len(mask))
    return np.asarray(is_near & (mask[y % len(mask), x % len(mask)] > 0))


def _cut_by_an_edge(image: Bytes, shape: Shapes, rng: Random) -> Flags:
    """Repeats a row or column outward, as the runtime does a frame's. Returns the points beyond."""
    rows, places = (image, shape.imag) if rng.random() < 0.5 else (image.T, shape.real)
    if rng.random() < 0.5:
        rows, places = rows[::-1], len(rows) - 1 - places
    first = places.min() + rng.uniform(-0.1, 0.5) * np.ptp(places)
    edge = int(np.clip(first, 0, len(rows) - 1))
    rows[:edge] = rows[edge]
    return places < edge - 0.5


def _lose_detail(image: Bytes, scale: float) -> None:
    """As a distant face has."""
    if scale < 1:
        small = cv2.resize(image, (round(scale * len(image)),) * 2, interpolation=cv2.INTER_AREA)
        cv2.resize(small, image.shape, image)


def _draw_strands(image: Bytes, box_pixels: float, rng: Random) -> None:
    """Thin lines, as hair, glasses and wires make."""
    tone = int(rng.integers(256))
    for x0, y0, x1, y1 in rng.integers(len(image), size=(rng.integers(1, 6), 4)).tolist():
        cv2.line(image, (x0, y0), (x1, y1), tone, 1 + int(box_pixels * rng.uniform(0, 0.025)))


def _shade(image: Bytes, rng: Random) -> None:
    patches = int(rng.integers(3, 14))
    light = np.clip(rng.normal(128, rng.uniform(10, 40), (patches, patches)), 30, 255)
    cv2.multiply(image, cv2.resize(light.astype(np.uint8), image.shape), image, 1 / 128)


def _change_tone(image: Bytes, rng: Random) -> None:
    gamma, contrast = np.exp(rng.normal(0, 0.3)), rng.uniform(0.5, 1)
    curve = _LEVELS**gamma * contrast + rng.uniform(0, 1 - contrast)
    cv2.LUT(image, (255 * curve + 0.5).astype(np.uint8), image)
