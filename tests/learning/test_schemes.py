from dataclasses import replace

import numpy as np
import pytest

from scralign_service.learning.errors import DataError
from scralign_service.learning.face_scheme import FACE_49_POINTS, FACE_68
from scralign_service.learning.metrics import normalised_errors, summarise
from scralign_service.learning.recipe import parse_recipe
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.scheme import Scheme
from scralign_service.learning.scheme_inference import complete_scheme
from scralign_service.learning.shapes import box_poses, mean_shape
from scralign_service.learning.task import define_task


def inferred(drawn_faces, points, given=None):
    faces = Faces.of(drawn_faces).with_points(list(points))
    return complete_scheme(given, faces.shapes, mean_shape(faces.shapes, box_poses(faces.boxes)))


def test_the_68_point_face_is_recognised_by_its_shape_not_its_count(drawn_faces):
    assert inferred(drawn_faces, range(68)) == FACE_68
    shuffled = inferred(drawn_faces, np.random.default_rng(0).permutation(68))
    assert (shuffled.name, shuffled.normaliser) == ("custom", None)


def test_mirror_pairs_are_inferred_only_when_clear(drawn_faces):
    assert inferred(drawn_faces, [36, 30, 48, 45, 54]).mirror_pairs == [(0, 3), (2, 4)]
    assert inferred(drawn_faces, [36, 30, 48, 45, 54, 2]).mirror_pairs == []
    assert inferred(drawn_faces, [36, 45, 8]).mirror_pairs == []
    assert inferred(drawn_faces, range(68), Scheme(mirror_pairs=[])).mirror_order(68) is None


def test_groups_are_clustered_by_place(drawn_faces):
    scheme = inferred(drawn_faces, [*range(36, 48), *range(48, 66)])
    assert sorted(scheme.groups.values()) == [[*range(6)], [*range(6, 12)], [*range(12, 30)]]


def test_points_in_no_given_group_form_one_more(drawn_faces):
    scheme = inferred(drawn_faces, range(5), Scheme(groups={"top": [0, 3]}))
    assert scheme.groups == {"top": [0, 3], "other": [1, 2, 4]}


def test_the_data_sets_names_for_its_points_go_into_the_scheme(drawn_faces):
    def names(**recipe):
        named = replace(drawn_faces, point_names=tuple(f"p{n}" for n in range(68)))
        recipe = parse_recipe({"settings": {"points": [36, 45, 8]}, **recipe})
        return define_task(named, None, recipe, np.random.default_rng(0)).scheme.point_names

    assert names() == ["p36", "p45", "p8"]
    assert names(scheme={"point_names": [*map(str, range(68))]}) == ["36", "45", "8"]


def test_subsets():
    paper = FACE_68.subset(FACE_49_POINTS)
    assert [len(group) for group in paper.groups.values()] == [10, 9, 6, 6, 18]
    assert paper.normaliser == (19, 28)
    assert FACE_68.subset([45, 30, 36]).mirror_order(3).tolist() == [2, 1, 0]
    one_eye = FACE_68.subset(range(36, 42))
    assert (one_eye.mirror_order(6), one_eye.normaliser) == (None, None)


@pytest.mark.parametrize(
    ("scheme", "cause"),
    [
        ({"normaliser": (0, 9)}, "normaliser names point 9"),
        ({"point_names": ["a"]}, "1 names for 5"),
    ],
)
def test_a_scheme_must_fit_the_data(drawn_faces, scheme, cause):
    with pytest.raises(DataError, match=cause):
        inferred(drawn_faces, range(5), Scheme(**scheme))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"preset": "best"}, "preset: .*'quick'"),
        ({"settings": {"efort": 2}}, "settings.efort"),
        ({"settings": {"effort": float("nan")}}, "settings.effort"),
        (
            {"settings": {"stages": [{"box_pixels": 40, "local_width": 20}]}},
            "stages.0.local_width.*16",
        ),
        ({"settings": {"stages": [{}]}}, "first of the stages needs box_pixels"),
        ({"settings": {"stages": [{"box_pixels": 40, "probes": [0]}]}}, "at least one descriptor"),
        ({"settings": {"points": [1, 2]}}, "settings.points"),
        ({"settings": {"points": [1, 2, 2]}}, "point 2 more than once"),
        ({"scheme": {"mirror_pairs": [[0, 1], [1, 2]]}}, "point 1 more than once"),
    ],
)
def test_bad_recipes_name_the_field(fields, cause):
    with pytest.raises(DataError, match=cause):
        parse_recipe(fields)


def test_errors_by_hand():
    truth = np.array([[[0, 0], [30, 0], [0, 40]]] * 2, float)
    predicted = truth + np.array([[[0.6, 0]], [[0, 3]]])
    assert normalised_errors(predicted, truth, None) == pytest.approx([1.2, 6])
    summary = summarise(normalised_errors(predicted, truth, (0, 1)))
    assert summary == pytest.approx(
        {"faces": 2, "nme": 6, "median": 6, "failure_rate": 0.5, "auc": 0.375}
    )
