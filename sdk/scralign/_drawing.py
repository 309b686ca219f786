"""Landmarks drawn on a picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scralign._aligner import Face

GREEN = (80, 255, 80)
AMBER = (0, 190, 255)
_FRACTION_BITS = 4


def draw_points(
    image: NDArray[np.uint8], points: NDArray[np.float32], colour: tuple[int, int, int]
) -> None:
    """Draws on a BGR image in place, with dots sized to the shape."""
    radius = max(1.0, float(np.ptp(points, axis=0).max()) / 110)
    one = 1 << _FRACTION_BITS
    for x, y in np.rint(points * one).astype(int).tolist():
        cv2.circle(image, (x, y), round(radius * one), colour, -1, cv2.LINE_AA, _FRACTION_BITS)


def draw_face(image: NDArray[np.uint8], face: Face) -> NDArray[np.uint8]:
    """A copy of a BGR image with the face's box and points."""
    drawn = image.copy()
    left, top, right, bottom = (round(edge) for edge in face.box)
    cv2.rectangle(drawn, (left, top), (right, bottom), AMBER, 1 + (right - left) // 300)
    draw_points(drawn, face.points, GREEN)
    return drawn
