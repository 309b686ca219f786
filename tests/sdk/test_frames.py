"""Pixel formats, strides and orientations."""

import cv2
import numpy as np
import pytest

import scralign
from tests.support.model_fixtures import ASTRONAUT_BOX, PORTRAIT_BOX, mean_distance


@pytest.mark.parametrize(
    ("name", "conversion"),
    [("rgb", cv2.COLOR_BGR2RGB), ("rgba", cv2.COLOR_BGR2RGBA), (None, cv2.COLOR_BGR2BGRA)],
)
def test_channel_orders_agree_exactly(bundled, astronaut, name, conversion):
    face = bundled.align(cv2.cvtColor(astronaut, conversion), ASTRONAUT_BOX, format=name)
    assert np.array_equal(face.points, bundled.align(astronaut, ASTRONAUT_BOX).points)


def test_colour_agrees_with_grey(bundled, astronaut):
    grey = bundled.align(cv2.cvtColor(astronaut, cv2.COLOR_BGR2GRAY), ASTRONAUT_BOX)
    assert mean_distance(grey.points, bundled.align(astronaut, ASTRONAUT_BOX).points) < 0.2


@pytest.mark.parametrize("name", ["nv12", "nv21", "i420", "yuyv", "flat yuyv"])
def test_yuv_is_read_as_its_luma(bundled, portrait, name):
    chroma = np.random.default_rng(0).integers(256, size=portrait.shape, dtype=np.uint8)
    frame = np.dstack([portrait, chroma]) if "yuyv" in name else np.vstack([portrait, chroma[:128]])
    frame = frame.reshape(256, 512) if "flat" in name else frame
    (face,) = bundled.find(frame, format=name[-4:])
    assert np.array_equal(face.points, bundled.find(portrait)[0].points)


VIEWS = {
    "padded rows": lambda image: np.pad(image, ((0, 0), (0, 13), (0, 0)))[:, :-13],
    "bottom-up": lambda image: image[::-1].copy()[::-1],
    "right to left": lambda image: image[:, ::-1].copy()[:, ::-1],
    "reversed channels": lambda image: image[..., ::-1].copy()[..., ::-1],
    "every other pixel": lambda image: image.repeat(2, 0).repeat(2, 1)[::2, ::2],
    "without alpha": lambda image: np.dstack([image, image[..., :1]])[..., :3],
    "planar": lambda image: image.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "fortran": np.asfortranarray,
    "read-only": lambda image: np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape),
    "one channel": lambda image: image[..., 1],
    "one channel, kept": lambda image: image[..., 1:2],
    "broadcast": lambda image: np.broadcast_to(image[..., 1:2], image.shape),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_gives_what_its_copy_gives(bundled, astronaut, name):
    view = VIEWS[name](astronaut)
    expected = bundled.align(view.copy(), ASTRONAUT_BOX).points
    assert np.array_equal(bundled.align(view, ASTRONAUT_BOX).points, expected)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_results_are_in_the_callers_coordinates(bundled, portrait, rotation, mirrored):
    upright = portrait[:220]

    def as_the_camera_gives(image):
        return np.rot90(image[:, ::-1] if mirrored else image, rotation // 90).copy()

    frame = as_the_camera_gives(upright)
    # For each pixel of the frame, where it lies in the upright picture.
    places = as_the_camera_gives(np.dstack(np.meshgrid(np.arange(256), np.arange(220))))
    origin = places[0, 0]
    axes = np.array([places[0, 1] - origin, places[1, 0] - origin])
    corners = (np.reshape(PORTRAIT_BOX, (2, 2)) - origin) @ axes.T
    orientation = {"rotation": rotation, "mirrored": mirrored}
    expected = bundled.align(upright, PORTRAIT_BOX).points

    aligned = bundled.align(frame, [*corners.min(0), *corners.max(0)], **orientation)
    assert mean_distance(aligned.points @ axes + origin, expected) < 0.2
    tracked = scralign.Tracker(bundled).update(frame, 0, **orientation)
    for (face,) in (bundled.find(frame, **orientation), tracked):
        assert mean_distance(face.points @ axes + origin, expected) < 0.7
        assert np.abs(np.reshape(face.box, (2, 2)).mean(0) - corners.mean(0)).max() < 12


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((90, 90), np.float32), {}, "uint8, not float32"),
        (np.zeros((90, 90), np.uint16), {}, "uint8, not uint16"),
        (None, {}, "not NoneType"),
        ([[0]], {}, "not list"),
        (np.zeros(90, np.uint8), {}, r"not \(90,\)"),
        (np.zeros((3, 90, 90), np.uint8), {}, r"not \(3, 90, 90\)"),
        (np.zeros((0, 90), np.uint8), {}, "90x0"),
        (np.zeros((2, 40_000), np.uint8), {}, "from 1 to 32768"),
        (np.zeros((90, 90), np.uint8), {"format": "rgb"}, "does not fit"),
        (np.zeros((90, 90, 2), np.uint8), {}, "use yuyv"),
        (np.zeros((91, 90), np.uint8), {"format": "nv12"}, "rows, not 91"),
        (np.zeros((90, 91), np.uint8), {"format": "yuyv"}, "two bytes"),
        (np.zeros((90, 90), np.uint8), {"rotation": 45}, "rotation is 45"),
    ],
)
def test_bad_images(bundled, image, options, cause):
    with pytest.raises(scralign.InputError, match=cause):
        bundled.align(image, (0, 0, 50, 50), **options)
    with pytest.raises(scralign.InputError, match=cause):
        bundled.find(image, **options)
