import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scralign_service.learning.data import check_dataset, read_dataset
from scralign_service.learning.errors import DataError
from tests.data.exports import NAN, SHAPE, assert_points, coco, coco_document, problems_of

NAMES = ["left eye", "right eye", "nose", "left lip", "right lip"]
FACES = [("a.jpg", SHAPE), ("b.jpg", SHAPE + 3)]


@pytest.fixture
def folder_of(make_folder):
    def make(document):
        return make_folder({"a.jpg": None, "b.jpg": None, "a.json": json.dumps(document, indent=1)})

    return make


def test_a_hidden_point_keeps_its_place_and_an_unlabelled_one_has_none(folder_of):
    document = coco_document(FACES[:1])
    keypoints = document["annotations"][0]["keypoints"]
    keypoints[2], keypoints[8] = 0, 1  # CVAT keeps the coordinates of both
    assert_points(root := folder_of(document), [[(NAN, NAN), *SHAPE[1:]]])
    assert read_dataset(root).samples[0].hidden.tolist() == [False, False, True, False, False]


def test_a_file_with_no_flag_of_2_means_1_as_visible(folder_of):
    document = coco_document(FACES[:1])
    document["annotations"][0]["keypoints"][2::3] = [1, 1, 1, 1, 0]
    assert_points(folder_of(document), [[*SHAPE[:4], (NAN, NAN)]])


def test_crowds_and_plain_boxes_are_counted_and_named(folder_of):
    document = coco_document(FACES)
    first = document["annotations"][0]
    document["annotations"] += [
        first | {"id": 7, "iscrowd": 1},
        first | {"id": 8, "keypoints": [0] * 15},
        {"id": 9, "image_id": 0, "category_id": 0, "bbox": [1, 1, 9, 9]},
    ]
    root = folder_of(document)
    dataset = read_dataset(root)
    assert (len(dataset.samples), dataset.skipped_faces) == (2, 3)
    lines = (root / "a.json").read_text().splitlines()
    for note, number in zip(dataset.problems, (7, 8, 9), strict=True):
        assert note.message.startswith(f"annotation {number}: ")
        assert lines[note.line - 2].strip() == f'"id": {number},'


def test_points_are_matched_by_name_across_files(make_folder):
    backwards = coco([("b.jpg", SHAPE[::-1])], names=NAMES[::-1])
    files = {"a.json": coco(FACES[:1], names=NAMES), "b.json": backwards}
    root = make_folder({"a.jpg": None, "b.jpg": None, **files})
    assert_points(root, [SHAPE, SHAPE])
    assert read_dataset(root).point_names == tuple(NAMES)


def test_numbered_points_are_put_in_order(folder_of):
    order = [2, 0, 4, 1, 3]
    document = coco_document([("a.jpg", SHAPE[order])], names=[str(n + 1) for n in order])
    assert_points(folder_of(document), [SHAPE])


def test_another_categorys_skeleton_is_left_out(folder_of):
    document = coco_document([*FACES, ("a.jpg", SHAPE + 9)], names=NAMES)
    document["categories"].append({"id": 2, "name": "hand", "keypoints": list("abcde")})
    document["annotations"][2]["category_id"] = 2
    dataset = read_dataset(folder_of(document))
    assert len(dataset.samples) == 2
    assert "annotation 2: has the points 'a, b, c, d, e'" in problems_of(dataset)


def test_the_licence_is_taken_from_the_export(folder_of):
    assert read_dataset(folder_of(coco_document(FACES))).licence.startswith("CC BY 4.0 https")


def test_a_box_of_corners_is_not_taken_for_a_size(folder_of):
    document = coco_document([("a.jpg", SHAPE / 4 + 70)])
    document["annotations"][0]["bbox"] = [0.6, 0.7, 0.2, 0.2]
    dataset = read_dataset(folder_of(document))
    assert dataset.samples[0].box is None
    assert "does not fit the points" in problems_of(dataset)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"keypoints": SHAPE.ravel().tolist()}, "10 numbers, not x, y and visibility"),
        ({"keypoints": "none"}, "not a list of numbers"),
        ({"keypoints": [1e300, 5, 2] * 5}, "beyond the limit"),
        ({"keypoints": np.c_[SHAPE / 120, [2] * 5].ravel().tolist()}, "must be in pixels"),
        ({"keypoints": np.c_[SHAPE, [35] * 5].ravel().tolist()}, "flag is 35"),
        ({"image_id": 99}, "image_id '99' is not the id of exactly one image"),
    ],
)
def test_a_faulty_annotation_is_named(folder_of, change, message):
    document = coco_document(FACES[:1])
    document["annotations"][0] |= change
    with pytest.raises(DataError, match=rf"^a.json, line \d+: annotation 0: .*{message}"):
        read_dataset(folder_of(document))


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda values: st.lists(values, max_size=4) | st.dictionaries(st.just("id"), values),
    max_leaves=5,
)


@settings(max_examples=120)
@given(st.data(), JSON_VALUES)
def test_any_value_in_any_field_is_survived(make_folder, data, value):
    document = coco_document(FACES)
    entry = document[data.draw(st.sampled_from(sorted(document)))][-1]
    entry[data.draw(st.sampled_from(sorted(entry)))] = value
    root = make_folder({"a.jpg": None, "b.jpg": None, "a.json": json.dumps(document)})
    report = check_dataset(root).report
    assert report.faces + report.skipped_faces == 2
    assert json.loads(report.model_dump_json())["faces"] == report.faces


def test_an_id_that_two_images_share_is_not_guessed(folder_of):
    document = coco_document(FACES)
    document["images"][1]["id"] = 0
    with pytest.raises(DataError, match="exactly one image"):
        read_dataset(folder_of(document))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (coco(FACES)[:-9], "line 1: is not valid JSON"),
        ('{"keypoints": ' + "[" * 100_000, "nested too deeply"),
        ('{"shapes": [{"points": [[1, 2]]}]}', "is not COCO keypoints, labelme or Label Studio"),
        (coco(FACES, size=(640, 640)), "640x640, but a.jpg is 120x100"),
    ],
    ids=range(4),
)
def test_a_faulty_file_is_named(make_folder, text, message):
    with pytest.raises(DataError, match=f"^a.json.*{message}"):
        read_dataset(make_folder({"a.jpg": None, "b.jpg": None, "a.json": text}))
