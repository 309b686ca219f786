"""Changes of lighting, focus and noise, and occluders. None of them moves a landmark."""

import cv2
import numpy as np

from scralign_service.learning.arrays import Bytes, Random
from scralign_service.learning.crops import Crops

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
K = dict(occlude=0.4, shade=0.5, blur=0.25, noise=0.3, lines=0.2, blend=0.0, curve=0.0)


def vary_appearance(crops: Crops, strength: float, rng: Random) -> None:
    """In place. `strength` scales how often each change is made."""
    noise = rng.standard_normal((2 * crops.side, 2 * crops.side), np.float32)
    noise_bytes = np.clip(128 + 32 * noise, 0, 255).astype(np.uint8)
    for index, image in enumerate(crops.images):
        chance = rng.random(7) / strength
        other = crops.images[rng.integers(len(crops))]
        if chance[0] < K["occlude"]:
            _occlude(image, other, complex(rng.choice(crops.shapes[index])), crops.box_pixels, rng)
        if chance[1] < K["lines"]:
            _draw_strands(image, crops.box_pixels, rng)
        if chance[5] < K["blend"]:
            share = rng.uniform(0.1, 0.35)
            cv2.addWeighted(image, 1 - share, cv2.transpose(other), share, 0, image)
        if chance[2] < K["shade"]:
            _shade(image, rng)
        if chance[6] < K["curve"]:
            cv2.LUT(
                image,
                np.interp(
                    _LEVELS, np.linspace(0, 1, 6), np.linspace(0, 255, 6) + rng.normal(0, 45, 6)
                )
                .clip(0, 255)
                .astype(np.uint8),
                image,
            )
        else:
            _change_tone(image, rng)
        if chance[3] < K["blur"]:
            cv2.GaussianBlur(image, (0, 0), crops.box_pixels * rng.uniform(0.004, 0.016), image)
        if chance[4] < K["noise"]:
            top, left = rng.integers(crops.side, size=2)
            gain = rng.uniform(1, 8) / 32
            grain = noise_bytes[top : top + crops.side, left : left + crops.side]
            cv2.addWeighted(image, 1, grain, gain, -128 * gain, image)


def _occlude(image: Bytes, other: Bytes, near: complex, box_pixels: float, rng: Random) -> None:
    """Covers an ellipse with an unrelated piece of another crop."""
    side = len(image)
    half = max(2, min(side // 2, round(box_pixels * rng.uniform(0.1, 0.3))))
    centre = np.array([near.imag, near.real]) + rng.normal(0, 0.1 * box_pixels, 2)
    top, left = np.clip(centre - half, 0, side - 2 * half).astype(int)
    from_top, from_left = rng.integers(side - 2 * half + 1, size=2)
    mask = np.zeros((2 * half, 2 * half), np.uint8)
    axes = (half, round(half * rng.uniform(0.3, 1)))
    cv2.ellipse(mask, (half, half), axes, rng.uniform(0, 180), 0, 360, 1, -1)
    piece = other[from_top : from_top + 2 * half, from_left : from_left + 2 * half].T
    np.copyto(image[top : top + 2 * half, left : left + 2 * half], piece, where=mask.view(bool))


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
