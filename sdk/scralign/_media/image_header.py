"""What an image file says of itself, read without decoding it. Needs Pillow."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from scralign._errors import InputError
from scralign._media.orientation import Size, turned_size

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 2**30

# Not Image.open, whose own limit is below a phone's 200 megapixels and is set process-wide.
_PARSERS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    TiffImagePlugin.TiffImageFile,
    BmpImagePlugin.BmpImageFile,
    PpmImagePlugin.PpmImageFile,
    WebPImagePlugin.WebPImageFile,
    GifImagePlugin.GifImageFile,
    Jpeg2KImagePlugin.Jpeg2KImageFile,
    AvifImagePlugin.AvifImageFile,
)
_PARSE_ERRORS = (
    *(SyntaxError, OSError, EOFError, RuntimeError, OverflowError),
    *(ValueError, TypeError, LookupError, struct.error),
)

# Many cameras write EXIF that is broken in fields of no interest here.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


class ImageTooLargeError(InputError):
    pass


class Header(NamedTuple):
    stored_size: Size
    orientation: int

    @property
    def size(self) -> Size:
        return turned_size(self.stored_size, self.orientation)


@contextmanager
def open_image(path: str | Path) -> Iterator[IO[bytes]]:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ImageTooLargeError(f"{path}: is over the limit of {MAX_FILE_BYTES:,} bytes")
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def read_header(path: Path) -> Header:
    with open_image(path) as file:
        return parse_header(file, path)


def parse_header(file: IO[bytes], path: str | Path) -> Header:
    for parser in _PARSERS:
        file.seek(0)
        try:
            image = parser(file)
        except Image.DecompressionBombError as error:  # some parsers check the size themselves
            raise ImageTooLargeError(
                f"{path}: is over the limit of 178 megapixels for TIFF and WebP"
            ) from error
        except _PARSE_ERRORS:
            continue
        check_size(image.size, path)
        return Header(image.size, _orientation(image))
    raise InputError(f"{path}: is damaged, or is not a JPEG, PNG, WebP, TIFF, BMP or PGM image")


def check_size(size: Size, path: str | Path) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise ImageTooLargeError(
            f"{path}: is {size[0]:,} by {size[1]:,} pixels; the limit is {MAX_PIXELS:,} in all"
        )


def _orientation(image: Image.Image) -> int:
    """A TIFF has no such block: Pillow and OpenCV both give it upright."""
    # Not image.getexif(), which decodes a PNG, and which heeds XMP as browsers do not.
    exif = Image.Exif()
    with suppress(*_PARSE_ERRORS):
        exif.load(image.info.get("exif", b""))
        if (value := exif.get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(value)
    return 1
