"""Landmarks drawn on a picture."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from scralign._aligner import Face

Colour = tuple[int, int, int]  # blue, green, red
GREEN = (80, 255, 80)
AMBER = (0, 190, 255)
MAGENTA = (255, 60, 255)
AXIS_COLOURS = (40, 40, 255), (255, 255, 255), (255, 140, 0)  # red, white and blue


def draw_points(image: NDArray[np.uint8], points: NDArray[np.float32], colour: Colour) -> None:
    """Draws on a BGR image in place, with dots sized to the shape. Skips missing points."""
    points = points[~np.isnan(points[:, 0])]
    _draw_dots(image, points, _dot_radius(points), colour)


def draw_faces(
    image: NDArray[np.uint8], faces: Iterable[Face], rotation: int = 0, mirrored: bool = False
) -> NDArray[np.uint8]:
    """A copy of a BGR image with each face's box, points, pose and id. Hidden points are magenta.

    `rotation` and `mirrored` are as they were for finding the faces.
    """
    drawn = image.copy()
    for face in faces:
        left, top, right, bottom = (round(edge) for edge in face.box)
        thickness = 1 + (right - left) // 300
        for edge in (
            (left, top, right, top),
            (left, bottom, right, bottom),
            (left, top, left, bottom),
            (right, top, right, bottom),
        ):
            x0, y0, x1, y1 = np.maximum(np.add(edge, (0, 0, thickness, thickness)), 0)
            drawn[y0:y1, x0:x1] = AMBER
        if face.pose:
            # Across, up, and out of the face, as they lie in the picture.
            axes = face.pose.matrix[:2].T * [[1], [-1], [-1]] * (-1 if mirrored else 1, 1)
            for _ in range(rotation // 90):
                axes = axes[:, ::-1] * (1, -1)
            steps = np.arange(0, (right - left) / 2, thickness / 2)[:, None]
            for axis, colour in zip(axes, AXIS_COLOURS, strict=True):
                _draw_dots(drawn, face.points.mean(0) + steps * axis, thickness, colour)
        radius = _dot_radius(face.points)
        seen = (
            np.ones(len(face.points), bool) if face.visibility is None else face.visibility >= 0.5
        )
        _draw_dots(drawn, face.points[~seen], radius, MAGENTA)
        _draw_dots(drawn, face.points[seen], radius, GREEN)
        if face.id is not None:
            _draw_text(drawn, str(face.id), left, top - 3, 16 * thickness)
    return drawn


def _dot_radius(points: NDArray[np.float32]) -> float:
    return max(1.5, float(np.ptp(points, axis=0).max()) / 110)


def _draw_dots(
    image: NDArray[np.uint8], centres: NDArray[np.floating], radius: float, colour: Colour
) -> None:
    reach = np.arange(-int(radius + 1), int(radius + 1) + 1)
    x, y = centres.T[:, :, None, None]
    columns, rows = np.rint(x).astype(int) + reach, np.rint(y).astype(int) + reach[:, None]
    _blend(image, columns, rows, radius + 0.5 - np.hypot(columns - x, rows - y), colour)


def _draw_text(image: NDArray[np.uint8], text: str, left: int, bottom: int, size: int) -> None:
    mask = _text_mask(text, size)
    rows, columns = np.indices(mask.shape)
    _blend(image, columns + left, rows + bottom - size, mask / 255, AMBER)


@lru_cache(maxsize=64)  # a video shows the same ids in frame after frame
def _text_mask(text: str, size: int) -> NDArray[np.uint8]:
    mask = Image.new("L", (size * len(text), size))
    ImageDraw.Draw(mask).text((0, size), text, 255, ImageFont.load_default(size), anchor="ls")
    return np.asarray(mask)


def _blend(
    image: NDArray[np.uint8], columns: ArrayLike, rows: ArrayLike, cover: ArrayLike, colour: Colour
) -> None:
    x, y, alpha = np.broadcast_arrays(columns, rows, cover)
    inside = (alpha > 0) & (x >= 0) & (y >= 0) & (x < image.shape[1]) & (y < image.shape[0])
    # Where dots overlap, the last write to a pixel stands, so the strongest goes last.
    order = np.argsort(alpha[inside])
    x, y, alpha = x[inside][order], y[inside][order], np.minimum(alpha[inside][order], 1)[:, None]
    image[y, x] = image[y, x] * (1 - alpha) + alpha * colour + 0.5
