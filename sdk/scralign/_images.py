"""Image files. Needs OpenCV, so import this module only where a file is read or written."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scralign._errors import InputError

# Python does the file access, since cv2.imread and cv2.imwrite fail on non-ASCII names on Windows
# and never say why a file cannot be opened.


def read_image(path: str | Path, *, grey: bool = False) -> NDArray[np.uint8]:
    """Decode to 8-bit BGR or grey, turned upright by the file's EXIF orientation."""
    try:
        encoded = np.frombuffer(Path(path).read_bytes(), np.uint8)
        image = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except cv2.error as error:
        raise InputError(f"{path}: the image is empty or too large to decode") from error
    if image is None:
        raise InputError(f"{path}: is damaged, or is not an image in a format that OpenCV reads")
    return np.asarray(image, np.uint8)


def write_image(path: str | Path, image: NDArray[np.uint8]) -> None:
    """Encode a grey or BGR(A) image in the format that the file's extension names."""
    suffix = Path(path).suffix
    if not cv2.haveImageWriter(suffix):
        raise InputError(f"{path}: the extension names no image format; use .png or .jpg")
    succeeded, encoded = cv2.imencode(suffix, image)
    if not succeeded:
        raise InputError(f"{path}: {suffix} cannot hold an image of shape {image.shape}")
    try:
        Path(path).write_bytes(encoded.tobytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
