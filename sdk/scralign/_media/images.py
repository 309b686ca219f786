"""Image files. Needs OpenCV, so import this module only where a file is read or written."""

import hashlib
import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from scralign._errors import InputError
from scralign._media.image_header import Header, open_image, parse_header
from scralign._media.orientation import turn_pixels

# Python does the file access, since cv2.imread and cv2.imwrite fail on non-ASCII names on Windows
# and never say why a file cannot be opened.


def read_image(path: str | Path, *, grey: bool = False, upright: bool = True) -> NDArray[np.uint8]:
    """Decode to 8-bit BGR or grey, by default turned upright by the file's EXIF orientation."""
    encoded, header = _load(path)
    flags = (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR) | cv2.IMREAD_ANYDEPTH
    image = _to_bytes(_decode(encoded, path, flags))
    if not grey and image.ndim == 2:  # OpenCV cannot decode a 32-bit grey TIFF as colour
        image = np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), np.uint8)
    return turn_pixels(image, header.orientation) if upright else image


def fingerprint_image(path: Path) -> bytes:
    """A hash of the file, once it is known to decode."""
    encoded, _ = _load(path)
    _decode(encoded, path, cv2.IMREAD_REDUCED_GRAYSCALE_8 | cv2.IMREAD_ANYDEPTH)
    return hashlib.sha256(encoded).digest()


def _load(path: str | Path) -> tuple[bytes, Header]:
    with open_image(path) as file:
        encoded = file.read()
    return encoded, parse_header(io.BytesIO(encoded), path)


def _decode(encoded: bytes, path: str | Path, flags: int) -> NDArray[Any]:
    try:
        image = cv2.imdecode(
            np.frombuffer(encoded, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION
        )
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: is damaged or cut short, so it cannot be decoded")
    return image


def _to_bytes(image: NDArray[Any]) -> NDArray[np.uint8]:
    if image.dtype == np.uint8:
        return image
    if image.dtype == np.uint16:
        # Cameras put 10 or 12 bits in a 16-bit file, whose top byte alone is then almost black.
        used = int(image.max()).bit_length()
        image >>= next(depth for depth in (8, 10, 12, 16) if used <= depth) - 8
        return image.astype(np.uint8)
    levels = np.nan_to_num(image.astype(np.float32), copy=False, posinf=0, neginf=0)
    return np.asarray(cv2.normalize(levels, levels, 0, 255, cv2.NORM_MINMAX), np.uint8)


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
