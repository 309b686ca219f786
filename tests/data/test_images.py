from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scralign import InputError
from scralign._media.image_header import read_header
from scralign._media.images import fingerprint_image, read_image, write_image
from scralign_service.learning.data import check_dataset
from scralign_service.learning.errors import DataError
from tests.data.exports import SHAPE, encoded, pts


def test_round_trip_under_a_non_ascii_name(tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
    path = tmp_path / "顔 é.PNG"
    write_image(path, image)
    np.testing.assert_array_equal(read_image(path), image)
    assert read_image(path, grey=True).shape == (6, 9)


def test_sixteen_bits_and_alpha_become_bgr_bytes(tmp_path):
    write_image(tmp_path / "a.png", np.full((4, 4, 4), 0x8080, np.uint16))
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


def test_too_many_pixels_are_refused_from_the_header(make_folder):
    root = make_folder({"a.pgm": "P5 20000 20000 255 ", "a.pts": pts(SHAPE)})
    with pytest.raises(InputError, match="is 20,000 by 20,000 pixels; the limit"):
        read_image(root / "a.pgm")
    with pytest.raises(DataError, match=r"^a\.pgm: is 20,000 by 20,000"):
        check_dataset(root)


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
def test_a_damaged_header_raises_nothing_else(make_folder, format, position, value):
    content = bytearray(encoded(RAMP, format, orientation=6))
    content[position % len(content)] = value
    with suppress(InputError):
        assert read_header(make_folder({"a": bytes(content)}) / "a").orientation in range(1, 9)


@pytest.mark.parametrize("content", [None, b"", b"not an image"])
def test_an_unreadable_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.jpg"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("name", ["a.txt", "plain", "absent/a.png", "colour.pgm"])
def test_an_unwritable_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        write_image(tmp_path / name, np.zeros((4, 4, 3), np.uint8))
