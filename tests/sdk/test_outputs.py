"""The bundled model's pose, visibility and measures, on one photo and on what is drawn over it."""

import cv2
import numpy as np
import pytest

import scralign
from benchmarks.cases import Case, place
from benchmarks.disguises import with_bandana, with_visor

EYES = ("left_eye_open", "right_eye_open")


@pytest.fixture(scope="module")
def large(portrait):
    return cv2.resize(portrait, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def face(bundled, large):
    (face,) = bundled.find(large)
    return face


@pytest.fixture(scope="module")
def case(large, face):
    return Case(large, face.box, face.points)


def with_eyes_shut(image, face, *names):
    """Each is painted over from the skin around it, with a line of lashes."""
    mask = np.zeros_like(image)
    for name in names:
        cv2.fillPoly(mask, [face[name].round().astype(int)], 255)
    image = cv2.inpaint(image, cv2.dilate(mask, np.ones((11, 11))), 5, cv2.INPAINT_TELEA)
    for name in names:
        cv2.polylines(
            image, [face[name][[0, 5, 4, 3]].round().astype(int)], False, 50, 2, cv2.LINE_AA
        )
    return image


def test_a_smiling_face_that_looks_at_the_camera(face):
    assert max(abs(face.pose.yaw), abs(face.pose.pitch), abs(face.pose.roll)) < 15
    assert all(0.8 < face.measures[eye] < 1.2 for eye in EYES)
    assert 0.1 < face.measures["mouth_open"] < 0.5
    assert face.visibility[36:].min() > 0.5
    assert face.depths.argmin() == 30
    assert face["left_eye"].tolist() == face.points[42:48].tolist()
    assert face["left_eye_outer"][0] > face["nose_tip"][0] > face["right_eye_outer"][0]


@pytest.mark.parametrize("roll", [-40, 40])
def test_a_rolled_face_is_found_with_its_roll(bundled, case, face, roll):
    (rolled,) = bundled.find(place(case, (400, 400), roll=roll).image)
    assert rolled.pose.roll - face.pose.roll == pytest.approx(roll, abs=4)


def test_a_wink_closes_the_subjects_own_eye(bundled, large, face):
    measures = bundled.align(with_eyes_shut(large, face, "left_eye"), face.box).measures
    assert measures["left_eye_open"] < 0.3 < 0.7 < measures["right_eye_open"]


def test_eyes_behind_sunglasses_are_not_open(bundled, case):
    (face,) = bundled.find(with_visor(case, np.random.default_rng(0)).image)
    assert np.isnan([face.measures[eye] for eye in EYES]).all()
    assert face.measures["mouth_open"] > 0


def test_a_masked_face_is_found_with_no_mouth(bundled, case):
    (face,) = bundled.find(with_bandana(case, np.random.default_rng(0)).image)
    assert np.isnan(face.measures["mouth_open"])
    assert face.visibility[36:48].min() > 0.5 > face.visibility[48:].max()


def test_a_fit_upside_down_is_not_sure(bundled, case):
    turned = place(case, (400, 400), roll=180)
    assert bundled.align(turned.image, turned.box).confidence < 0.5


def test_the_tracker_calms_noise_and_passes_a_blink_of_three_frames(bundled, large, face):
    shut, rng = with_eyes_shut(large, face, "left_eye", "right_eye"), np.random.default_rng(0)
    frames = [large] * 30 + [shut] * 3 + [large] * 3
    frames = [
        np.clip(each + rng.normal(0, 5, each.shape), 0, 255).astype(np.uint8) for each in frames
    ]
    runs = []
    for smooth in (True, False):
        tracker = scralign.Tracker(bundled, smooth=smooth)
        faces = [tracker.update(frame, index / 30)[0] for index, frame in enumerate(frames)]
        runs.append(np.array([(each.pose.yaw, each.measures[EYES[0]]) for each in faces]))
    smoothed, raw = (np.abs(np.diff(run[10:30], axis=0)).mean(0) for run in runs)
    assert (smoothed < 0.6 * raw).all()
    assert np.flatnonzero(runs[0][:, 1] < 0.3).tolist() == [30, 31, 32]


def test_many_calls_give_the_same_outputs(bundled, large, face):
    (many,), _ = bundled.find_many([large, large], threads=2)
    assert (many.measures, many.pose.yaw) == (face.measures, face.pose.yaw)
    np.testing.assert_array_equal([many.depths, many.visibility], [face.depths, face.visibility])


@pytest.mark.parametrize(("frame", "side"), [((640, 480), 26), ((4000, 3000), 66)])
def test_a_group_is_found_by_default(bundled, case, frame, side):
    head = place(case, (2 * side, 2 * side), scale=side / case.size.mean()).image
    image = np.full(frame[::-1], 120, np.uint8)
    for left in range(0, 16 * side, 2 * side + 1):
        image[99 : 99 + 2 * side, left : left + 2 * side] = head
    assert len(bundled.find(image)) == 8
