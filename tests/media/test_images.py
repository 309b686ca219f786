import io
import zlib
from contextlib import suppress

import av
import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

import scralign
from scralign import InputError
from scralign._media.folders import ImageIndex
from scralign._media.image_header import read_header
from scralign._media.images import fingerprint_image, read_image, write_image
from scralign_service.learning.data import check_dataset
from scralign_service.learning.errors import DataError
from tests.data.exports import SHAPE, encoded, pts
from tests.media.heic import heic


def test_round_trip_under_a_non_ascii_name(tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
    path = tmp_path / "顔 é.PNG"
    write_image(path, image)
    np.testing.assert_array_equal(read_image(path), image)
    assert read_image(path, grey=True).shape == (6, 9)


def test_sixteen_bits_and_alpha_become_bgr_bytes(tmp_path):
    cv2.imwrite(tmp_path / "a.png", np.full((4, 4, 4), 0x8080, np.uint16))
    assert read_image(tmp_path / "a.png").tolist() == np.full((4, 4, 3), 128).tolist()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_orientation_is_applied_once(tmp_path, format):
    stored = np.zeros((16, 32), np.uint8)
    stored[:8, :8] = 255
    (tmp_path / "a").write_bytes(encoded(stored, format, orientation=6))
    assert read_header(tmp_path / "a").size == (16, 32)
    assert (
        np.abs(read_image(tmp_path / "a", grey=True) - np.rot90(stored, -1).astype(int)).mean() < 3
    )


RAMP = np.tile(np.arange(256, dtype=np.uint8), (8, 1))


@pytest.mark.parametrize(
    ("pixels", "format"),
    [
        *((RAMP, format) for format in ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM")),
        *((RAMP * np.uint16(257), format) for format in ("PNG", "TIFF", "PPM")),
        (RAMP * np.uint16(16), "TIFF"),
        (RAMP / np.float32(255), "TIFF"),
        *((np.dstack([RAMP] * 3 + [RAMP | 255]), format) for format in ("PNG", "TIFF", "WEBP")),
        (np.dstack([RAMP, RAMP | 128]), "PNG"),
    ],
)
def test_every_kind_of_image_gives_the_same_pixels(tmp_path, pixels, format):
    (tmp_path / "a").write_bytes(encoded(pixels, format))
    assert fingerprint_image(tmp_path / "a")
    for image in (read_image(tmp_path / "a", grey=True), read_image(tmp_path / "a")[..., 1]):
        np.testing.assert_allclose(image.astype(int), RAMP, atol=3)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    (tmp_path / "a.pgm").write_text("P5 20000 20000 255 ")
    (tmp_path / "a.pts").write_text(pts(SHAPE))
    with pytest.raises(InputError, match="is 20,000 by 20,000 pixels; the limit"):
        read_image(tmp_path / "a.pgm")
    with pytest.raises(DataError, match=r"^a\.pgm: is 20,000 by 20,000"):
        check_dataset(tmp_path)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@settings(max_examples=150)
@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM"]),
    st.integers(0, 160),
    st.integers(0, 255),
)
@example("TIFF", 158, 1)
@example("TIFF", 21, 127)
@example("WEBP", 26, 127)
def test_a_damaged_header_raises_nothing_else(tmp_path_factory, format, position, value):
    content = bytearray(encoded(RAMP, format, orientation=6))
    content[position % len(content)] = value
    (file := tmp_path_factory.getbasetemp() / "damaged").write_bytes(content)
    with suppress(InputError):
        assert read_header(file).orientation in range(1, 9)
        assert read_image(file).ndim == 3


@pytest.mark.parametrize("content", [None, b"", b"not an image"])
def test_an_unreadable_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.jpg"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("name", ["a.txt", "plain", "absent/a.png"])
def test_an_unwritable_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        write_image(tmp_path / name, np.zeros((4, 4, 3), np.uint8))


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def png_chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def twelve_bit(pixels, codec):
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = pixels.shape[:2]
    encoder.pix_fmt = "rgb48be" if codec == "png" else "rgb48le"
    frame = av.VideoFrame.from_ndarray(pixels * np.uint16(16), "rgb48le")
    return b"".join(map(bytes, encoder.encode(frame) + encoder.encode()))


COLOURS = np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (220, 220, 220)]], np.uint8)
QUARTERS = COLOURS.repeat(32, 0).repeat(48, 1)
PHOTO = Image.fromarray(QUARTERS)
PNG = saved(PHOTO, "PNG")
LONG_TEXT = png_chunk(b"zTXt", b"note\0\0" + zlib.compress(bytes(2**21)))
AS_VIEWERS_OPEN_THEM = {
    "HEIC": lambda: heic(QUARTERS),
    "HEIC from a phone held upright": lambda: heic(np.rot90(QUARTERS, -1), quarter_turns=1),
    **{
        format: lambda format=format: saved(PHOTO, format)
        for format in ("AVIF", "GIF", "JPEG2000", "TGA", "PCX", "QOI", "SGI")
    },
    "turned AVIF": lambda: encoded(np.rot90(QUARTERS), "AVIF", orientation=6),
    "turned TIFF": lambda: encoded(np.rot90(QUARTERS), "TIFF", orientation=6),
    "CMYK JPEG": lambda: saved(PHOTO.convert("CMYK"), "JPEG"),
    "Lab TIFF": lambda: saved(PHOTO.convert("LAB"), "TIFF"),
    "two photos in a JPEG": lambda: saved(PHOTO, "MPO", save_all=True, append_images=[PHOTO]),
    "JPEG with no end marker": lambda: saved(PHOTO, "JPEG")[:-2],
    "palette PNG": lambda: saved(PHOTO.quantize(4), "PNG", transparency=b"\xff\xfe\xfd\xfc"),
    "PNG with a long comment": lambda: PNG[:33] + LONG_TEXT + PNG[33:],
    "PNG with a long comment at its end": lambda: PNG[:-12] + LONG_TEXT + PNG[-12:],
    "PNG with a damaged comment": lambda: PNG[:33] + b"\0\0\0\3tEXta\0bCRC!" + PNG[33:],
    "12-bit colour PNG": lambda: twelve_bit(QUARTERS, "png"),
    "12-bit colour TIFF": lambda: twelve_bit(QUARTERS, "tiff"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", AS_VIEWERS_OPEN_THEM)
def test_what_a_viewer_opens_is_read(tmp_path, kind):
    (tmp_path / "a").write_bytes(AS_VIEWERS_OPEN_THEM[kind]())
    image = scralign.read_image(tmp_path / "a")
    assert (image.shape, read_header(tmp_path / "a").size) == ((64, 96, 3), (96, 64))
    assert image.flags.writeable
    np.testing.assert_allclose(image[16::32, 24::48, ::-1].astype(int), COLOURS, atol=8)
    grey = read_image(tmp_path / "a", grey=True)[16::32, 24::48]
    np.testing.assert_allclose(grey, COLOURS @ (0.299, 0.587, 0.114), atol=8)
    assert fingerprint_image(tmp_path / "a")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_as_pillow_shows_it(tmp_path, orientation):
    (tmp_path / "a").write_bytes(encoded(QUARTERS, "PNG", orientation))
    shown = ImageOps.exif_transpose(Image.open(tmp_path / "a"))
    np.testing.assert_array_equal(read_image(tmp_path / "a")[..., ::-1], shown)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
def test_half_a_photo_is_refused(tmp_path, astronaut, format):
    whole = heic(astronaut) if format == "HEIC" else encoded(astronaut[:128], format)
    (tmp_path / "a").write_bytes(whole[: len(whole) // 2])
    for read in (read_image, fingerprint_image):
        with pytest.raises(InputError, match="is damaged"):
            read(tmp_path / "a")


def test_a_raw_photo_is_not_taken_for_its_thumbnail(tmp_path):
    (tmp_path / "a.DNG").write_bytes(saved(PHOTO, "TIFF"))
    with pytest.raises(InputError, match="export it as a JPEG"):
        read_image(tmp_path / "a.DNG")


def test_labels_belong_to_the_jpeg_made_from_a_heic(tmp_path):
    index = ImageIndex(tmp_path / name for name in ("a.HEIC", "a.jpg", "b.HEIC"))
    for labels, image in (("a.pts", "a.jpg"), ("a.HEIC.pts", "a.HEIC"), ("b.pts", "b.HEIC")):
        assert index.beside(tmp_path / labels) == [tmp_path / image]
