"""Depth, pose, visibility and measures, learned for a thing that is no face: a frame of rods."""

import itertools
import json

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import scralign
from scralign_service.learning import Recipe, train
from scralign_service.learning.data import Dataset, Sample
from scralign_service.learning.errors import DataError
from scralign_service.learning.recipe import parse_recipe
from tests.support.model_fixtures import TWO_STAGES

CORNERS = np.array([[-1, -1, 0.3], [1, -0.8, 0.3], [0.9, 1, 0.3], [-1, 0.7, 0.3], [0, 0, -0.9]])
SCHEME = {
    "parts": {"apex": 4, "top": [0, 1]},
    "measures": {"arm": {"gaps": [(3, 5)], "over": (0, 1)}},
    "normaliser": (0, 2),
    "mirror_pairs": [],
}
STAGES = [{"box_pixels": size, "probes": [6, 2], "global_width": 64} for size in (28, 44, 44)]


def scene(rng):
    """An image, its points in three dimensions, which are hidden, its angles, and its arm."""
    angles, arm = rng.uniform(-1, 1, 3) * (30, 20, 15), rng.uniform(0.2, 0.5)
    rotation = Rotation.from_euler("YXZ", angles * (-1, -1, 1), degrees=True)
    points = rotation.apply([*CORNERS, CORNERS[3] + (2 * arm, 0.5 * arm, 0)]) * 30 + (80, 80, 0)
    image = np.full((160, 160), 40, np.uint8)
    fixed = np.rint(16 * points[:, :2]).astype(int).tolist()
    for a, b in [*itertools.pairwise([0, 1, 2, 3, 0]), *((n, 4) for n in range(4)), (3, 5)]:
        cv2.line(image, fixed[a], fixed[b], 150, 2, cv2.LINE_AA, 4)
    for place in fixed:
        cv2.circle(image, place, 64, 255, -1, cv2.LINE_AA, 4)
    hidden = np.zeros(6, bool)
    if rng.random() < 0.4:
        hidden[covered := rng.choice([1, 5])] = True
        cv2.circle(image, fixed[covered], 150, 90, -1, cv2.LINE_AA, 4)
    return image, points.astype(np.float32), hidden, angles, arm * 2.06 / 2.01


def box_of(points):
    return (*points[:, :2].min(0), *points[:, :2].max(0))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, rng, samples = tmp_path_factory.mktemp("rods"), np.random.default_rng(0), []
    for name in map(str, range(300)):
        image, points, hidden, _, _ = scene(rng)
        cv2.imwrite(str(path := folder / f"{name}.png"), image)
        extras = {"size": (160, 160), "depths": points[:, 2] + 500, "hidden": hidden}
        samples.append(Sample(path, points[:, :2].copy(), None, name, name, **extras))
    settings = {"stages": STAGES, "effort": 0.8, "augmentation": 0.3, "start_spread": 0.5}
    recipe = Recipe(preset="quick", settings=settings, scheme=SCHEME)
    return train(Dataset(tuple(samples), 6), recipe, scratch=folder).model


@pytest.fixture(scope="module")
def unseen(model):
    aligner, rng = scralign.Aligner(model), np.random.default_rng(1)
    scenes = [scene(rng) for _ in range(100)]
    return [(aligner.align(each[0], box_of(each[1])), *each[1:]) for each in scenes]


def test_depths_and_poses_are_learned(unseen):
    depth_misses = [
        face.depths - (points[:, 2] - points[:, 2].mean()) for face, points, *_ in unseen
    ]
    assert np.abs(depth_misses).mean() < 1.5
    misses = [(f.pose.yaw, f.pose.pitch, f.pose.roll) - angles for f, _, _, angles, _ in unseen]
    assert (np.abs(misses).mean(0) < 3.5).all()
    for face, *_ in unseen:
        pose = face.pose
        rotation = Rotation.from_euler("YXZ", [-pose.yaw, -pose.pitch, pose.roll], degrees=True)
        np.testing.assert_allclose(pose.matrix, rotation.as_matrix(), atol=1e-5)
        assert abs(face.depths.mean()) < 1e-4


def test_hidden_points_are_told_and_have_no_measure(unseen):
    assert np.mean([(face.visibility < 0.5) == hidden for face, _, hidden, *_ in unseen]) > 0.97
    pairs = np.array([(f.measures["arm"], arm) for f, _, hidden, _, arm in unseen if not hidden[5]])
    assert np.nanmean(np.abs(pairs[:, 0] - pairs[:, 1])) < 0.04
    for face, *_ in unseen:
        assert np.isnan(face.measures["arm"]) == (face.visibility[[3, 5]].mean() < 0.5)


def test_the_pose_is_the_upright_scenes_however_the_frame_lies(model):
    aligner, (image, points, *_) = scralign.Aligner(model), scene(np.random.default_rng(5))
    left, top, right, bottom = box = box_of(points)
    upright = aligner.align(image, box).pose
    turned = aligner.align(np.rot90(image), (top, 159 - right, bottom, 159 - left), rotation=90)
    flipped = aligner.align(image[:, ::-1], (159 - right, top, 159 - left, bottom), mirrored=True)
    for face in (turned, flipped):
        np.testing.assert_allclose(face.pose.matrix, upright.matrix, atol=0.03)


def test_a_point_beyond_the_frame_is_not_visible(model):
    image, points, *_ = scene(np.random.default_rng(2))
    width = int(points[:, 0].max()) - 5
    face = scralign.Aligner(model).align(image[:, :width], box_of(points))
    is_beyond = face.points[:, 0] > width - 0.5
    assert is_beyond.any()
    assert (face.visibility[is_beyond] == 0).all()


def test_only_a_model_with_such_outputs_needs_the_new_format(model, trained):
    assert (model[4], scralign.Aligner(model).needed_runtime) == (2, "0.3.0")
    plain = scralign.Aligner(trained.model)
    assert (trained.model[4], plain.needed_runtime) == (1, "0.1.0")
    face = plain.align(np.zeros((99, 99), np.uint8), (9, 9, 80, 80))
    assert (face.pose, face.depths, face.visibility, face.measures) == (None, None, None, {})
    assert face["nose_tip"].tolist() == face.points[30].tolist()


def test_a_stored_scheme_is_a_scheme_file(trained, drawn_faces):
    stored = json.loads(json.dumps(scralign.Aligner(trained.model).metadata["scheme"]))
    again = train(drawn_faces, parse_recipe(TWO_STAGES | {"scheme": stored}))
    scheme = scralign.Aligner(again.model).metadata["scheme"]
    # Those of the five learned points.
    names = ["nose_tip", "right_eye_outer", "left_eye_outer", "mouth_right", "mouth_left"]
    assert scheme["parts"] == {name: number for number, name in enumerate(names)}
    assert scheme["crop_templates"] is None


@pytest.mark.parametrize(
    ("scheme", "cause"),
    [
        ({"measures": {"m": {"gaps": [(1, 2)], "over": (3, 3)}}}, "over names point 3 more than"),
        (
            {"measures": {"m": {"gaps": [(1, 2)], "over": (3, 4), "curve": [(1, 0), (0, 1)]}}},
            "rise",
        ),
        ({"measures": {"m": {"gaps": [(1, 99)], "over": (3, 4)}}}, "measures names point 99"),
        ({"parts": {"a": [1, 1]}}, "parts.a names point 1 more than once"),
        ({"neutral_shape": [(0, 0, 0)]}, "neutral_shape has 1 points, not 68"),
    ],
)
def test_a_faulty_scheme_is_named(drawn_faces, scheme, cause):
    with pytest.raises(DataError, match=cause):
        train(drawn_faces, parse_recipe({"scheme": scheme}))


def test_fine_tuning_on_flat_labels_keeps_every_other_output(model, tmp_path):
    rng, samples = np.random.default_rng(5), []
    for name in map(str, range(10)):
        image, points, *_ = scene(rng)
        cv2.imwrite(str(path := tmp_path / f"{name}.png"), image)
        samples.append(Sample(path, points[:, :2].copy(), None, name, name, (160, 160)))
    tuned = train(Dataset(tuple(samples), 6), Recipe(settings={"effort": 0.1}), start_from=model)
    image, points, *_ = scene(rng)
    before, after = (
        scralign.Aligner(each).align(image, box_of(points)) for each in (model, tuned.model)
    )
    assert not np.array_equal(after["apex"], before["apex"])
    np.testing.assert_array_equal(after.depths, before.depths)
    np.testing.assert_array_equal(after.visibility, before.visibility)
    np.testing.assert_equal(dict(after.measures), dict(before.measures))
    assert after.pose.yaw == pytest.approx(before.pose.yaw, abs=2)
