"""Cartoon faces with 68 points in the 300-W order, for the demo and for tests.

The shape is built from arcs, so a model trained on these faces owes nothing to any data set.
Head frame: x right, y down, z towards the viewer; the head is 2 wide.
"""

import csv
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scralign._labels.folder import BOX_FILE
from scralign._labels.formats.pts import format_pts
from scralign._media.images import write_image
from scralign_service.learning.data.boxes import BOX_COLUMNS

Floats = NDArray[np.float64]

_SIDE = 160  # pixels
_SUBPIXEL_BITS = 4
_JAW, _BRIDGE, _NOSTRILS = slice(0, 17), slice(27, 31), slice(31, 36)
_BROWS, _EYES = (slice(17, 22), slice(22, 27)), (slice(36, 42), slice(42, 48))
_LIPS, _MOUTH, _HAIRLINE = slice(48, 60), slice(60, 68), slice(68, None)


def write_synthetic_faces(folder: Path, count: int, seed: int) -> None:
    """Write `count` images, each with its .pts, and a boxes.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    with (folder / BOX_FILE).open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(BOX_COLUMNS)
        for index in range(count):
            outline = _pose(_head(rng), rng)
            points = outline[:68]
            image = folder / f"face_{index:05d}.jpg"
            write_image(image, _photograph(_paint(outline, rng), rng))
            image.with_suffix(".pts").write_text(format_pts(points), encoding="utf-8")
            table.writerow([image.name, *_detector_box(points, rng).round(2)])


def _head(rng: np.random.Generator) -> Floats:
    """The 68 points and then the hairline, in the head frame."""
    vary = rng.uniform
    sweep = np.linspace(0, np.pi, 17)
    jaw = np.c_[-np.cos(sweep), np.sin(sweep) ** vary(0.85, 1.2) * vary(1.3, 1.5) - 0.25]
    hairline = np.c_[np.cos(sweep), -np.sin(sweep) * vary(0.8, 1.0) - 0.25][1:-1]

    across = np.linspace(-1, 1, 5)
    eye_x, brow_y, arch = vary(0.38, 0.47), vary(-0.62, -0.5), vary(0.03, 0.12)
    brow = np.c_[0.27 * across, brow_y - arch * (1 - across**2)]
    eye = _oval(6, vary(0.15, 0.2), vary(0.035, 0.1))
    brows = [brow + np.array([side * (eye_x + 0.03), vary(-0.03, 0.03)]) for side in (-1, 1)]
    eyes = [eye + np.array([side * eye_x, -0.28]) for side in (-1, 1)]

    nose_y = vary(0.12, 0.25)
    bridge = np.c_[np.zeros(4), np.linspace(-0.3, nose_y, 4)]
    nostrils = np.c_[vary(0.14, 0.22) * across, nose_y + 0.15 - 0.05 * across**2]

    width, gap, smile = vary(0.3, 0.46), vary(0.1, 0.4) ** 2, vary(-0.06, 0.14)
    mouth = np.r_[_oval(12, width, gap + vary(0.06, 0.1)), _oval(8, 0.8 * width, gap)]
    mouth[:, 1] += nose_y + 0.45 + gap / 2 - smile * (mouth[:, 0] / width) ** 2

    flat = np.vstack([jaw, *brows, bridge, nostrils, *eyes, mouth, hairline])
    depth = 0.55 * (1 - flat[:, 0] ** 2)
    depth[_BRIDGE] += np.linspace(0.03, 0.3, 4)
    depth[_NOSTRILS] += 0.1
    return np.column_stack([flat, depth])


def _oval(count: int, half_width: float, half_height: float) -> Floats:
    """Clockwise on screen from the left corner, as 300-W numbers eyes and lips."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([-half_width * np.cos(angles), -half_height * np.sin(angles)])


def _pose(head: Floats, rng: np.random.Generator) -> Floats:
    """Turn the head and project it into the image."""
    pitch_yaw_roll = rng.uniform(-1, 1, 3) * (0.2, 0.4, 0.3)  # radians
    rotation = np.asarray(cv2.Rodrigues(pitch_yaw_roll)[0], np.float64)
    flat = (head @ rotation.T)[:, :2] * rng.uniform(0.22, 0.3) * _SIDE
    return flat + _SIDE * rng.uniform(0.45, 0.55, 2)


def _paint(outline: Floats, rng: np.random.Generator) -> NDArray[np.uint8]:
    canvas = _blotches(rng, 6, 30, 225).astype(np.uint8)

    def fixed(points: Floats) -> list[NDArray[np.int32]]:
        return [np.rint(points * 2**_SUBPIXEL_BITS).astype(np.int32)]

    def fill(points: Floats, colour: Floats) -> None:
        cv2.fillPoly(canvas, fixed(points), colour.tolist(), cv2.LINE_AA, _SUBPIXEL_BITS)

    def stroke(points: Floats, colour: Floats, width: int = 1) -> None:
        cv2.polylines(
            canvas, fixed(points), False, colour.tolist(), width, cv2.LINE_AA, _SUBPIXEL_BITS
        )

    for _ in range(4):
        fill(rng.uniform(0, _SIDE, (3, 2)), rng.uniform(0, 255, 3))
    skin = rng.uniform(120, 240) * rng.uniform((0.6, 0.78, 0.98), (0.8, 0.88, 1.0))
    hair, white = rng.uniform(10, 60, 3), np.full(3, 240.0)
    crown = np.r_[outline[15:17], outline[_HAIRLINE], outline[:2]]
    fill(crown + rng.uniform(0.15, 0.3) * (crown - outline[29]), hair)
    fill(np.r_[outline[_JAW], outline[_HAIRLINE]], skin)
    stroke(outline[_JAW], 0.5 * skin)
    stroke(outline[_BRIDGE], 0.7 * skin, 2)
    stroke(outline[_NOSTRILS], 0.45 * skin, 2)
    brow_width, gaze = int(rng.integers(2, 4)), rng.uniform(-1.5, 1.5)
    for brow, eye in zip(_BROWS, _EYES, strict=True):
        lids = outline[eye]
        radius = np.linalg.norm(lids[1] - lids[5]) / 2
        stroke(outline[brow], hair, brow_width)
        fill(lids, white)
        fill(_oval(10, 3.0, float(radius)) + lids.mean(axis=0) + (gaze, 0), hair)
        stroke(np.r_[lids, lids[:1]], hair)
    fill(outline[_LIPS], skin * (0.55, 0.45, 0.8))
    fill(outline[_MOUTH], white if rng.random() < 0.3 else hair)
    return canvas


def _photograph(canvas: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Add uneven light, blur and sensor noise."""
    lit = canvas * _blotches(rng, 3, 0.65, 1.15)[:, :, :1]
    blurred = cv2.GaussianBlur(lit, (5, 5), rng.uniform(0.4, 1.1))
    noise = rng.normal(0, rng.uniform(1, 6), (_SIDE, _SIDE, 1))
    return np.asarray(np.clip(blurred + noise, 0, 255), np.uint8)


def _blotches(rng: np.random.Generator, cells: int, low: float, high: float) -> Floats:
    coarse = rng.uniform(low, high, (cells, cells, 3))
    return np.asarray(cv2.resize(coarse, (_SIDE, _SIDE)), np.float64)


def _detector_box(points: Floats, rng: np.random.Generator) -> Floats:
    """A square about the points, a little off in place and size."""
    low, high = points.min(axis=0), points.max(axis=0)
    side = (high - low).mean() * rng.uniform(0.95, 1.1)
    centre = (low + high) / 2 + side * rng.uniform(-0.04, 0.04, 2)
    return np.concatenate([centre - side / 2, centre + side / 2])
