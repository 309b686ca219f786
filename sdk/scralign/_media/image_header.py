"""What an image file says of itself, read without decoding it."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from pi_heif import HeifImageFile
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    IcoImagePlugin,
    Image,
    ImageFile,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PcxImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    PsdImagePlugin,
    QoiImagePlugin,
    SgiImagePlugin,
    SunImagePlugin,
    TgaImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from scralign._errors import InputError
from scralign._media.folders import UNREADABLE_PHOTO_SUFFIXES
from scralign._media.orientation import Size, turned_size

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 2**30

PILLOW_ERRORS = (
    *(SyntaxError, OSError, EOFError, RuntimeError, OverflowError),
    *(ValueError, TypeError, LookupError, struct.error),
)
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"eXIf", b"IDAT", b"IEND")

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


def png_without_metadata(file: IO[bytes]) -> ImageFile.ImageFile:
    """Pillow refuses a PNG over a long comment or a damaged profile, which viewers ignore."""
    if file.read(8) != _PNG_SIGNATURE:
        raise SyntaxError("not a PNG file")
    kept = [_PNG_SIGNATURE]
    while (start := file.read(8))[4:].isalpha():
        rest = file.read(min(int.from_bytes(start[:4]) + 4, MAX_FILE_BYTES))
        kept += [start, rest] if start[4:] in _PNG_CHUNKS else []
    return PngImagePlugin.PngImageFile(io.BytesIO(b"".join(kept)))


# Not Image.open, whose own limit is below a phone's 200 megapixels and is set process-wide,
# and which would hand a PostScript file to Ghostscript.
_PARSERS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    png_without_metadata,
    TiffImagePlugin.TiffImageFile,
    BmpImagePlugin.BmpImageFile,
    PpmImagePlugin.PpmImageFile,
    GifImagePlugin.GifImageFile,
    Jpeg2KImagePlugin.Jpeg2KImageFile,
    PsdImagePlugin.PsdImageFile,
    QoiImagePlugin.QoiImageFile,
    SgiImagePlugin.SgiImageFile,
    SunImagePlugin.SunImageFile,
    IcoImagePlugin.IcoImageFile,
    PcxImagePlugin.PcxImageFile,
    TgaImagePlugin.TgaImageFile,
)
# These read the whole file before they look at it.
_CONTAINER_PARSERS = (WebPImagePlugin.WebPImageFile, AvifImagePlugin.AvifImageFile, HeifImageFile)


@contextmanager
def open_image(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ImageTooLargeError(f"{path}: is over the limit of {MAX_FILE_BYTES:,} bytes")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def read_header(path: Path) -> Header:
    with open_image(path) as file:
        image = parse_image(file, path)
        return Header(image.size, orientation_of(image))


def parse_image(file: IO[bytes], path: Path) -> ImageFile.ImageFile:
    """By its content. The pixels are decoded when they are first used."""
    # Most raw files pass for a TIFF, of which Pillow would read the thumbnail.
    if (suffix := path.suffix.lower()) in UNREADABLE_PHOTO_SUFFIXES:
        raise InputError(f"{path}: {suffix} photos cannot be read; export it as a JPEG")
    start = file.read(12)
    is_container = start[4:8] == b"ftyp" or start[8:] == b"WEBP"
    for parser in _CONTAINER_PARSERS if is_container else _PARSERS:
        file.seek(0)
        try:
            image: ImageFile.ImageFile = parser(file)
        except Image.DecompressionBombError as error:  # some parsers check the size themselves
            raise _over_pillows_limit(path) from error
        except PILLOW_ERRORS:
            continue
        check_size(image.size, path)
        if image.format == "TIFF" and image.width * image.height > 178_000_000:
            raise _over_pillows_limit(path)
        return image
    raise InputError(f"{path}: is damaged, or is not an image such as a JPEG, PNG or HEIC")


def _over_pillows_limit(path: str | Path) -> ImageTooLargeError:
    return ImageTooLargeError(f"{path}: is over the limit of 178 megapixels for its format")


def check_size(size: Size, path: str | Path) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise ImageTooLargeError(
            f"{path}: is {size[0]:,} by {size[1]:,} pixels; the limit is {MAX_PIXELS:,} in all"
        )


def orientation_of(image: Image.Image) -> int:
    """1 for a TIFF or a HEIC, which their decoders give upright."""
    # Not image.getexif(), which decodes a PNG, and which heeds XMP as browsers do not.
    if "exif" not in image.info:
        return 1
    exif = Image.Exif()
    with suppress(*PILLOW_ERRORS):
        exif.load(image.info["exif"])
        if (value := exif.get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(value)
    return 1
