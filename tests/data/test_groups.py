"""What a validation split keeps together, and data sets that come divided."""

import numpy as np
import pytest

from scralign_service.learning.data import omissions, read_dataset
from scralign_service.learning.samples.combining import read_together
from tests.data.exports import SHAPE, coco, pts, pts_files


def photos(stems, step=9):
    faces = [(f"{stem}.jpg", SHAPE + step * (n % 2)) for n, stem in enumerate(stems)]
    return dict.fromkeys(image for image, _ in faces) | pts_files(faces)


def group_count(root):
    return len({sample.photo for sample in read_dataset(root).samples})


@pytest.mark.parametrize(
    ("stems", "groups"),
    [
        (["123_1", "123_2", "124_1"], 2),
        (["image_0001", "image_0002", "IMG_1", "IMG_2", "2024_001", "2024_002"], 6),
        (["a/1_1", "b/1_1"], 2),
        ([f"20240131_{shot}" for shot in range(1, 31)], 30),
        (["image_1", "image_1_mirror", "12_1_mirror", "12_2"], 2),
        (["a/frame_000001", "a/frame_000090", "b/frame_000001"], 2),
        (["a_jpg.rf.01ab", "a_jpg.rf.77cd", "b_jpg.rf.01ab"], 2),
        (["x_mp4-0001_jpg.rf.01", "x_mp4-0030_jpg.rf.02", "y_mp4-0001_jpg.rf.03"], 2),
        (["001/annot/000001", "001/annot/000002", "002/annot/000001"], 2),
    ],
)
def test_groups_by_name(make_folder, stems, groups):
    assert group_count(make_folder(photos(stems))) == groups


def test_numbered_images_of_a_face_that_hardly_moves_are_a_video(make_folder):
    stems = [f"{clip}/{number:04}" for clip in "ab" for number in range(6)]
    assert group_count(make_folder(photos(stems, step=0.5))) == 2
    assert group_count(make_folder(photos(stems))) == 12


def test_faces_of_one_image_and_of_its_copy_are_one_group(make_folder):
    root = make_folder(photos(["other"]) | {"us.jpg": None, "us_1.pts": pts(SHAPE / 2)})
    (root / "us_2.pts").write_text(pts(SHAPE / 2 + 50))
    (root / "copy.jpg").write_bytes((root / "us.jpg").read_bytes())
    (root / "copy.pts").write_text(pts(SHAPE))
    assert (len(read_dataset(root).samples), group_count(root)) == (4, 2)


def roboflow_export(**parts):
    files = {"README.roboflow.txt": "Exported in 2024"}
    for part, stems in parts.items():
        faces = [(f"{stem}_jpg.rf.{part}.jpg", SHAPE) for stem in stems]
        files |= {f"{part}/{image}": None for image, _ in faces}
        files[f"{part}/_annotations.coco.json"] = coco(faces)
    return files


def stems_of(dataset):
    return "".join(sorted(sample.image.name[0] for sample in dataset.samples))


def read_for_training(path, validation=None):
    return read_together([("data", path)], validation, lambda _: None)


def test_an_exports_parts_are_respected(make_folder):
    root = make_folder(roboflow_export(train="abc", valid="cdefghi", test="xy"))
    assert len(read_dataset(root).samples) == 12
    training, validation = read_for_training(root)
    assert (stems_of(training), stems_of(validation)) == ("abcc", "defghi")
    [note] = omissions(training, validation)["problems"]
    assert note["file"] == "test/_annotations.coco.json"
    assert note["message"] == "the test part is not trained on (2 shapes)"


def test_too_small_a_valid_part_is_trained_on(make_folder):
    training, validation = read_for_training(make_folder(roboflow_export(train="abc", valid="d")))
    assert (stems_of(training), validation) == ("abcd", None)


def test_a_part_means_nothing_alone(make_folder):
    training, _ = read_for_training(make_folder(photos(["test/a", "b", "train_1", "test_1"])))
    assert len(training.samples) == 4


def test_a_validation_set_is_put_in_the_order_of_the_training_set(make_folder):
    names = list("abcde")
    first = make_folder({"a.jpg": None, "a.json": coco([("a.jpg", SHAPE)], names=names)})
    other = make_folder(
        {"a.jpg": None, "a.json": coco([("a.jpg", SHAPE[::-1])], names=names[::-1])}
    )
    np.testing.assert_allclose(read_for_training(first, other)[1].samples[0].points, SHAPE)
