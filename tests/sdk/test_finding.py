import cv2
import numpy as np
import pytest
from skimage import data

import scralign
from tests.support.model_fixtures import ASTRONAUT_BOX, mean_distance


def test_a_found_face_is_fitted_as_from_a_box(bundled, astronaut):
    (face,) = bundled.find(astronaut)
    assert mean_distance(face.points, bundled.align(astronaut, ASTRONAUT_BOX).points) < 0.7
    assert mean_distance(face.points, bundled.align(astronaut, face.box).points) < 0.7


@pytest.mark.parametrize("photo", [data.coffee, data.brick, data.rocket, data.page])
def test_photos_without_a_face(bundled, photo):
    assert bundled.find(photo()) == []


@pytest.mark.parametrize("shape", [(1, 1), (5, 3000), (480, 640)])
def test_blank_frames(bundled, shape):
    assert bundled.find(np.zeros(shape, np.uint8)) == []


def test_faces_of_every_size_come_largest_first(bundled, portrait):
    sides = [900, 500, 330, 230, 170, 130]
    row = [
        np.pad(cv2.resize(portrait, (n, n), interpolation=cv2.INTER_AREA), ((0, 900 - n), (0, 0)))
        for n in sides
    ]
    faces = bundled.find(np.hstack(row), min_size=40)
    centres = np.cumsum(sides) - np.divide(sides, 2)
    assert [face.points[30, 0] for face in faces] == pytest.approx(centres, abs=8)
    assert len(bundled.find(np.hstack(row), min_size=150)) == 2


@pytest.mark.parametrize(("rows", "expected"), [(8, 160), (15, 256)])
def test_a_crowd_is_found_up_to_the_limit(bundled, portrait, rows, expected):
    head = cv2.resize(portrait[40:200, 48:208], (96, 96), interpolation=cv2.INTER_AREA)
    faces = bundled.find(np.tile(head, (rows, 20)), min_size=40)
    assert len({tuple(face.points[30] // 96) for face in faces}) == len(faces) == expected


@pytest.mark.parametrize("min_size", [3, -80, np.nan, "80"])
def test_bad_sizes(bundled, portrait, min_size):
    with pytest.raises(scralign.InputError, match="min_size"):
        bundled.find(portrait, min_size)


def test_a_model_without_a_detector_says_so(trained, portrait):
    aligner = scralign.Aligner(trained.model)
    assert not aligner.has_detector
    with pytest.raises(scralign.ModelError, match="no detector"):
        aligner.find(portrait)
    with pytest.raises(scralign.ModelError, match="no detector"):
        scralign.Tracker(aligner)
