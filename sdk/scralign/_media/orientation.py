"""EXIF orientations, 1 to 8: between an image as it is stored and as a viewer shows it."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]  # width, height
_Scalar = TypeVar("_Scalar", bound=np.generic)

# Stored pixels are transposed, then flipped left to right, then flipped top to bottom.
_TRANSPOSED, _FLIPPED_X, _FLIPPED_Y = (5, 6, 7, 8), (2, 3, 6, 7), (3, 4, 7, 8)


def turned_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if orientation in _TRANSPOSED else size


def turned_view(image: NDArray[_Scalar], orientation: int) -> NDArray[_Scalar]:
    image = image.swapaxes(0, 1) if orientation in _TRANSPOSED else image
    rows, columns = (-1 if orientation in flipped else 1 for flipped in (_FLIPPED_Y, _FLIPPED_X))
    return image[::rows, ::columns]


def turn_pixels(image: NDArray[_Scalar], orientation: int) -> NDArray[_Scalar]:
    return np.ascontiguousarray(turned_view(image, orientation))


def turn_points(points: NDArray[np.float32], size: Size, orientation: int) -> NDArray[np.float32]:
    """Where points of an image of this size lie after `turn_pixels`."""
    points = points[:, ::-1] if orientation in _TRANSPOSED else points
    flipped = orientation in _FLIPPED_X, orientation in _FLIPPED_Y
    last = np.subtract(turned_size(size, orientation), 1)
    return np.where(flipped, last - points, points).astype(np.float32)


def turn_box(
    box: tuple[float, float, float, float], size: Size, orientation: int
) -> tuple[float, float, float, float]:
    corners = turn_points(np.array([box[:2], box[2:]], np.float32), size, orientation)
    left, top, right, bottom = np.sort(corners, axis=0).ravel().tolist()
    return left, top, right, bottom


def inverse(orientation: int) -> int:
    return {6: 8, 8: 6}.get(orientation, orientation)
