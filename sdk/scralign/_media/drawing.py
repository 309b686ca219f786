"""Landmarks drawn on a picture."""

from collections.abc import Iterable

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
    """Draws on a BGR image in place, with dots sized to the shape. Skips missing points."""
    points = points[~np.isnan(points[:, 0])]
    radius = max(1.0, float(np.ptp(points, axis=0).max()) / 110)
    one = 1 << _FRACTION_BITS
    for x, y in np.rint(points * one).astype(int).tolist():
        cv2.circle(image, (x, y), round(radius * one), colour, -1, cv2.LINE_AA, _FRACTION_BITS)


def draw_faces(image: NDArray[np.uint8], faces: Iterable[Face]) -> NDArray[np.uint8]:
    """A copy of a BGR image with each face's box, points and id."""
    drawn = image.copy()
    for face in faces:
        left, top, right, bottom = (round(edge) for edge in face.box)
        thickness = 1 + (right - left) // 300
        cv2.rectangle(drawn, (left, top), (right, bottom), AMBER, thickness)
        draw_points(drawn, face.points, GREEN)
        if face.id is not None:
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(
                drawn, str(face.id), (left, top - 4), font, 0.5 * thickness, AMBER, thickness
            )
    return drawn
