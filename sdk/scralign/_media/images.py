"""Image files, through Pillow. Import this module only where a file is read or written."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile

from scralign._errors import InputError
from scralign._media.image_header import (
    PILLOW_ERRORS,
    open_image,
    orientation_of,
    parse_image,
    png_without_metadata,
)
from scralign._media.orientation import turn_pixels

_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "JPEG"),
    **dict.fromkeys((".pgm", ".ppm", ".pnm"), "PPM"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    **{".png": "PNG", ".bmp": "BMP", ".webp": "WEBP", ".avif": "AVIF", ".jp2": "JPEG2000"},
}
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 1},
    "WEBP": {"lossless": True, "method": 0},
}
# Some cameras leave out a JPEG's end marker, and its decoder looks a few bytes ahead.
_JPEG_PADDING = bytes(16)


def read_image(
    path: str | os.PathLike[str], *, grey: bool = False, upright: bool = True
) -> NDArray[np.uint8]:
    """A photo as uint8 BGR, or grey, turned as a viewer shows it. Needs `scralign[vision]`."""
    with _decoding(Path(path)) as (file, encoded):
        return _pixels(file, encoded, grey, upright)


def read_for_aligning(path: Path) -> NDArray[np.uint8]:
    """As `read_image`, but of a JPEG only the luma, which takes half the time."""
    with _decoding(path) as (file, encoded):
        return _pixels(file, encoded, file.format == "JPEG", True)


def fingerprint_image(path: Path) -> bytes:
    """A hash of the file, once it is known to decode."""
    with _decoding(path) as (file, encoded):
        file.draft("L", (1, 1))
        file.load()
    return hashlib.sha256(encoded).digest()


@contextmanager
def _decoding(path: Path) -> Iterator[tuple[ImageFile.ImageFile, bytes]]:
    with open_image(path) as file:
        encoded = file.read()
    padding = _JPEG_PADDING if encoded.startswith(b"\xff\xd8") else b""
    image = parse_image(io.BytesIO(encoded + padding), path)
    try:
        yield png_without_metadata(io.BytesIO(encoded)) if image.format == "PNG" else image, encoded
    except PILLOW_ERRORS as error:
        raise InputError(f"{path}: is damaged or cut short, so it cannot be decoded") from error


def _pixels(
    file: ImageFile.ImageFile, encoded: bytes, grey: bool, upright: bool
) -> NDArray[np.uint8]:
    orientation = orientation_of(file) if upright else 1
    if grey:
        file.draft("L", None)  # a JPEG's colour is then never decoded
    image = _in_8_bits(file, encoded)
    if image.mode != (mode := "L" if grey else "RGB"):
        image.info.pop("transparency", None)
        image = (image.convert("RGB") if image.mode == "LAB" else image).convert(mode)
    return _as_array(image if orientation == 1 else image.transpose(_TRANSPOSES[orientation]))


def _as_array(image: Image.Image) -> NDArray[np.uint8]:
    """In strips, which stay in the cache. np.array(image) would make three whole copies."""
    width, height = image.size
    is_grey = image.mode == "L"
    pixels = np.empty((height, width) if is_grey else (height, width, 3), np.uint8)
    rows = 1 + 2**16 // width
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height)))
        pixels[top : top + rows].data.cast("B")[:] = strip.tobytes("raw", "L" if is_grey else "BGR")
    return pixels


def _in_8_bits(image: ImageFile.ImageFile, encoded: bytes) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(_to_bytes(np.asarray(image)))
    if image.format in ("PNG", "TIFF") and image.mode != "LA" and ";16" in str(image.tile[:1]):
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        # Pillow keeps the top byte of 16-bit colour, which leaves little of a 12-bit photo.
        if np.asarray(image)[..., :3].max() < 16:
            import av

            codec = av.CodecContext.create(image.format.lower(), "r")
            assert isinstance(codec, av.VideoCodecContext)
            levels = codec.decode(av.Packet(encoded))[0].to_ndarray(format="rgb48le")
            pixels = turn_pixels(_to_bytes(levels), orientation if image.format == "TIFF" else 1)
            return Image.fromarray(pixels)
    return image


def _to_bytes(levels: NDArray[Any]) -> NDArray[np.uint8]:
    if levels.dtype.kind != "f" and levels.min() >= 0 and (top := int(levels.max())) < 2**16:
        # Cameras put 10 or 12 bits in a 16-bit file, whose top byte alone is then almost black.
        depth = next(depth for depth in (8, 10, 12, 16) if top < 2**depth)
        return np.asarray(levels >> (depth - 8), np.uint8)
    levels = np.nan_to_num(levels.astype(np.float32), copy=False, posinf=0, neginf=0)
    levels -= levels.min()
    return np.asarray(levels * (255 / (float(levels.max()) or 1)) + 0.5, np.uint8)


def can_write(path: Path) -> bool:
    return path.suffix.lower() in _FORMAT_OF_SUFFIX


def encode_image(path: str | Path, image: NDArray[np.uint8]) -> bytes:
    """A grey or BGR image, in the format that the name's extension gives."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMAT_OF_SUFFIX:
        raise InputError(f"{path}: the extension names no format to write; use .png or .jpg")
    format, encoded = _FORMAT_OF_SUFFIX[suffix], io.BytesIO()
    modes = ("L", "raw", "L") if image.ndim == 2 else ("RGB", "raw", "BGR")
    picture = Image.frombytes(
        modes[0], image.shape[1::-1], np.ascontiguousarray(image).data, *modes[1:]
    )
    try:
        picture = picture.convert("L") if suffix == ".pgm" else picture
        picture.save(encoded, format, **_SAVE_OPTIONS.get(format, {}))
    except PILLOW_ERRORS as error:
        raise InputError(f"{path}: {suffix} cannot hold an image of shape {image.shape}") from error
    return encoded.getvalue()


def write_image(path: str | Path, image: NDArray[np.uint8]) -> None:
    encoded = encode_image(path, image)
    try:
        Path(path).write_bytes(encoded)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
