import pickle
from dataclasses import replace

import cv2
import dlib
import numpy as np
import pytest
from skimage.transform import estimate_transform

import scralign

ARCFACE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)


@pytest.fixture(scope="module")
def face(bundled, astronaut):
    return bundled.find(astronaut)[0]


def by_opencv(image, points, places, size):
    matrix = estimate_transform("similarity", np.array(points, float), places).params[:2]
    return cv2.warpAffine(image.astype(np.float32), matrix, size)


def five_points(face):
    eyes = [face[name].mean(0) for name in ("right_eye", "left_eye")]
    return [*eyes, face["nose_tip"], face["mouth_right"], face["mouth_left"]]


@pytest.mark.parametrize("size", [112, 224, 70])
def test_a_crop_is_the_similarity_fit_and_a_bilinear_warp(astronaut, face, size):
    expected = by_opencv(astronaut, five_points(face), ARCFACE * size / 112, (size, size))
    misses = np.abs(scralign.crop(astronaut, face, size) - expected)
    # OpenCV may round positions to a 32nd of a pixel.
    assert misses.mean() < 0.4
    assert misses.max() < 6


def test_an_own_template_may_reach_outside_the_image(astronaut, face):
    template = {"right_eye": (60, 140), 45: (90, 130), "chin": (80, 170)}
    points = [face["right_eye"].mean(0), face.points[45], face["chin"]]
    image = cv2.resize(astronaut, None, fx=0.5, fy=0.5)
    crop = scralign.crop(
        image, replace(face, points=face.points / 2), (150, 200), template=template
    )
    expected = by_opencv(image, np.divide(points, 2), np.array([*template.values()]), (150, 200))
    assert np.abs(crop - expected).mean() < 0.4
    assert not crop[0].any()


def test_dlibs_template_gives_its_chip(astronaut, face):
    parts = [dlib.point(*map(round, face.points[n])) for n in (45, 42, 36, 39, 33)]
    chip = dlib.get_face_chip(astronaut, dlib.full_object_detection(dlib.rectangle(), parts))
    crop = scralign.crop(astronaut, replace(face, points=face.points.round()), 150, template="dlib")
    assert np.corrcoef(chip.ravel(), crop.ravel())[0, 1] > 0.98


@pytest.mark.parametrize("zoom", [2.2, 3.3, 9])
def test_a_large_face_does_not_alias(face, zoom):
    stripes = np.tile(np.uint8([[0, 255]]), (3000, 1500))
    crop = scralign.crop(stripes, replace(face, points=face.points * zoom))
    plain = by_opencv(stripes, np.multiply(five_points(face), zoom), ARCFACE, (112, 112))
    assert crop.mean() == pytest.approx(127.5, abs=2)
    assert crop.std() < 0.3 * plain.std()


@pytest.mark.parametrize("zoom", [2, 3, 7])
def test_a_large_face_gives_the_same_crop_as_a_small_one(astronaut, face, zoom):
    smooth = cv2.GaussianBlur(astronaut[:300, 100:400], (0, 0), 2)
    small = replace(face, points=face.points - (100, 0))
    large = replace(face, points=(small.points + 0.5) * zoom - 0.5)
    enlarged = cv2.resize(smooth, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    misses = scralign.crop(enlarged, large).astype(int) - scralign.crop(smooth, small)
    assert np.abs(misses).mean() < 0.7
    assert abs(misses.mean()) < 0.2


def test_every_layout_gives_the_same_crop(astronaut, face):
    crop, grey = scralign.crop(astronaut, face), astronaut[..., 1]
    same = np.testing.assert_array_equal
    same(scralign.crop(astronaut[..., ::-1], face, format="rgb"), crop[..., ::-1])
    same(scralign.crop(np.asfortranarray(astronaut), face), crop)
    same(scralign.crop(cv2.cvtColor(astronaut, cv2.COLOR_BGR2BGRA), face)[..., :3], crop)
    same(scralign.crop(grey, face), crop[..., 1])
    flipped = replace(face, points=face.points * (-1, 1) + (511, 0))
    assert (
        np.abs(scralign.crop(astronaut[:, ::-1], flipped, mirrored=True) - crop.astype(int)).max()
        <= 1
    )


@pytest.mark.parametrize("name", ["yuyv", "nv12", "nv21", "i420"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_yuv_frame_gives_the_colours_that_opencv_reads(astronaut, face, name, mirrored):
    frame = cv2.cvtColor(astronaut, cv2.COLOR_BGR2YUV_I420)
    u, v = frame[512:].reshape(2, 256, 256)
    chroma = np.dstack([v, u] if name == "nv21" else [u, v]).reshape(256, 512)
    if name == "yuyv":
        frame = np.dstack([frame[:512], chroma.repeat(2, 0)])
    elif name != "i420":
        frame = np.vstack([frame[:512], chroma])
    bgr = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2BGR_{name.upper()}"))
    # So wide that it reaches outside the frame.
    options = {"template": {"left_eye": (64, 56), "right_eye": (48, 56)}, "mirrored": mirrored}
    ours, expected = (
        scralign.crop(frame, face, format=name, **options),
        scralign.crop(bgr, face, **options),
    )
    assert np.abs(ours - expected.astype(int)).mean() < 1.5
    assert not ours[-1 if mirrored else 0].any()


def test_a_pickled_face_keeps_its_names(astronaut, face):
    copy = pickle.loads(pickle.dumps(face))
    np.testing.assert_array_equal(scralign.crop(astronaut, copy), scralign.crop(astronaut, face))
    with pytest.raises(KeyError, match=r"no part 'ear'; its names are: .*left_eye"):
        copy["ear"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 0}, "size must be"),
        ({"size": 10**6}, "size must be"),
        ({"size": 112.5}, "size must be"),
        ({"size": (1, 2, 3)}, "size must be"),
        ({"template": "other"}, "no template 'other'; it has: arcface, dlib"),
        ({"template": {"ear": (1, 2)}}, "no part 'ear'"),
        ({"template": {68: (1, 2), 0: (3, 4)}}, "not 68 to"),
        ({"template": {0: (1, 2)}}, "needs 2 to 500 anchors"),
        ({"template": {0: (1, 2), 1: (1, 2)}}, "coincide"),
        ({"template": {0: (1, 2), 1: (np.nan, 2)}}, "not finite"),
    ],
)
def test_bad_arguments_are_named(astronaut, face, options, cause):
    with pytest.raises(scralign.InputError, match=cause):
        scralign.crop(astronaut, face, **options)
