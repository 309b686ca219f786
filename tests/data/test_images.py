import struct

import numpy as np
import pytest

from scralign import InputError
from scralign._images import read_image, write_image


def test_round_trip_under_a_non_ascii_name(tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
    path = tmp_path / "顔 é.PNG"
    write_image(path, image)
    np.testing.assert_array_equal(read_image(path), image)
    assert read_image(path, grey=True).shape == (6, 9)


def test_sixteen_bits_and_alpha_become_bgr_bytes(tmp_path):
    write_image(tmp_path / "a.png", np.full((4, 4, 4), 0x8080, np.uint16))
    assert read_image(tmp_path / "a.png").tolist() == np.full((4, 4, 3), 128).tolist()


def test_exif_orientation_is_applied(tmp_path):
    path = tmp_path / "a.jpg"
    write_image(path, np.zeros((8, 16), np.uint8))
    quarter_turn = b"Exif\0\0MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, 6, 0, 0)
    segment = b"\xff\xe1" + struct.pack(">H", len(quarter_turn) + 2) + quarter_turn
    jpeg = path.read_bytes()
    path.write_bytes(jpeg[:2] + segment + jpeg[2:])
    assert read_image(path, grey=True).shape == (16, 8)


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
