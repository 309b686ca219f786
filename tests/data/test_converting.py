"""`scralign dataset convert`, and so every writer."""

import json
import zipfile
from typing import get_args

import numpy as np
import pytest
import yaml

from scralign import InputError
from scralign._labels import FormatName
from scralign._labels.annotation import LabelledImage, Labels, Shape
from scralign._labels.formats import FORMATS
from scralign_service.learning.data import convert_dataset, read_dataset
from tests.data.exports import NAN, SHAPE, assert_points, coco, encoded, imglab, pts, table
from tests.data.test_video import annotations, index_of, write_video
from tests.support.model_fixtures import run_scralign

OUTPUTS = {
    "csv": "a.csv",
    "coco": "a.json",
    "imglab": "a.xml",
    "tps": "a.tps",
    "pts": "",
    "cvat": "a.xml",
    "deeplabcut": "a.csv",
    "label-studio": "a.json",
    "labelme": "",
    "yolo": "data.yaml",
    "wflw": "a.txt",
}
NAMES = ("Wing tip", "a&b <c>", "=Zoë", "x", "jaw_01", "never")
LEFT = np.array([*SHAPE * 0.5 + 0.123, (NAN, NAN)])
RIGHT = LEFT + np.array((60, 40))
RIGHT[1] = NAN
CORNER = np.array([(0, 0), *SHAPE[1:], (NAN, NAN)])
FACES = [("two.png", LEFT), ("two.png", RIGHT), ("sub/Zoë 1.jpg", CORNER)]
each_format = pytest.mark.parametrize("format", OUTPUTS)


@pytest.fixture
def source(make_folder):
    """Names, missing and hidden points, depths, two shapes in an image, and a turned photo."""
    header = [f"{name}.{role}" for name in NAMES for role in ("x", "y", "z", "hidden")]
    rows = [",".join(["image", *header])]
    for image, points in FACES:
        values = np.c_[points + (points == 0) * (1e-4, 0), np.arange(6) - 2.5, np.arange(6) == 2]
        rows.append(",".join([image, *map(str, values.ravel())]))
    turned = encoded(np.zeros((120, 100), np.uint8), "JPEG", 6)
    return make_folder({"two.png": None, "sub/Zoë 1.jpg": turned, "a.csv": "\n".join(rows)})


def test_every_writer_is_offered_and_tested():
    writable = {name for name, format in FORMATS.items() if format.write}
    assert writable == set(get_args(FormatName)) == set(OUTPUTS)


@each_format
def test_what_is_written_reads_back_and_the_rest_is_named(source, tmp_path, format):
    converted = convert_dataset(source, tmp_path / OUTPUTS[format], format)
    dataset, losses = read_dataset(tmp_path), " ".join(converted.losses)
    assert [str(each) for each in dataset.problems if each.severity != "note"] == []
    assert dataset.formats == (format,)
    samples = sorted(dataset.samples, key=lambda each: (each.image.name.lower(), each.points[0, 0]))
    assert [sample.image.name for sample in samples] == ["two.png", "two.png", "Zoë 1.jpg"]
    for sample, (_, points) in zip(samples, FACES, strict=True):
        np.testing.assert_allclose(sample.points, points, atol=0.01)
    first = samples[0]
    assert dataset.point_names == (None if "names" in losses else NAMES)
    assert ("names" in losses) == (format in ("pts", "tps", "wflw"))
    assert (first.hidden is None) == ("hidden" in losses)
    assert first.hidden is None or np.flatnonzero(first.hidden).tolist() == [2]
    assert (first.depths is None) == ("depths" in losses)
    assert first.depths is None or first.depths[:5].tolist() == [-2.5, -1.5, -0.5, 0.5, 1.5]


@each_format
def test_boxes_and_points_outside_the_image(make_folder, tmp_path, format):
    points = np.array([*SHAPE, (-1, -1), (-3.5, -3.5), (0, 0)])
    photo = encoded(np.zeros((200, 240), np.uint8), "JPEG")
    root = make_folder({"a.jpg": photo, "a.json": coco([("a.jpg", points)], size=(240, 200))})
    losses = " ".join(convert_dataset(root, tmp_path / OUTPUTS[format], format).losses)
    [sample] = read_dataset(tmp_path).samples
    if format == "yolo":
        assert "points outside the image" in losses
        points[-2] = NAN
    np.testing.assert_allclose(sample.points, points, atol=0.01)
    assert (sample.box is None) == ("boxes" in losses)
    assert sample.box is None or np.allclose(sample.box, (15, 14, 86, 84), atol=0.01)
    assert read_dataset(tmp_path).licence.startswith("CC BY")


def test_tps_keeps_its_own_fields(make_folder):
    text = "LM=2\n10.500 80.000\n-1 -1\nCURVES=1\nPOINTS=2\n60.000 80.000\n35.000 30.000\n"
    text += "IMAGE=a.jpg\nID=fly 7\nSCALE=0.0031\nCOMMENT=left wing\n"
    root = make_folder({"a.jpg": None, "a.tps": text})
    assert convert_dataset(root / "a.tps", root / "b.tps").losses == []
    assert (root / "b.tps").read_text() == text
    losses = convert_dataset(root / "a.tps", root / "b.json").losses
    assert [loss.split()[3] for loss in losses] == ["IDs", "scales,"]


def test_deeplabcut_keeps_its_individuals_and_its_layout(make_folder):
    text = (
        "scorer,,,me,me,me,me,me,me,me,me,me,me,me,me\n"
        "individuals,,,m1,m1,m1,m1,m1,m1,m2,m2,m2,m2,m2,m2\n"
        "bodyparts,,,head,head,l,l,r,r,head,head,l,l,r,r\n"
        "coords,,,x,y,x,y,x,y,x,y,x,y,x,y\n"
        "labeled-data,v,a.png,10.000,10.000,40.000,12.000,20.000,40.000,,,,,,\n"
        "labeled-data,v,b.png,,,,,,,60.000,50.000,90.000,52.000,70.000,80.000\n"
    )
    files = {"a.png": None, "b.png": None, "CollectedData_you.csv": text}
    video = make_folder({f"labeled-data/v/{name}": each for name, each in files.items()})
    output = video / "labeled-data/v/CollectedData_me.csv"
    assert convert_dataset(video, output).losses == []
    assert output.read_text() == text


def test_parts_become_yolos_folders(make_folder, tmp_path):
    files = {f"{part}/a.csv": table([("a.jpg", SHAPE)]) for part in ("train", "valid")}
    root = make_folder(files | {"train/a.jpg": None, "valid/a.jpg": None})
    assert convert_dataset(root, tmp_path / "out", "yolo").losses == []
    config = yaml.safe_load((tmp_path / "out/data.yaml").read_text())
    assert (config["train"], config["val"]) == ("./images/train", "./images/val")
    assert [each.part for each in read_dataset(tmp_path / "out").samples] == ["train", "valid"]
    assert "train, valid and test" in convert_dataset(root, root / "a.json").losses[0]


def test_points_are_numbered_as_on_the_contact_sheet(make_folder):
    root = make_folder({"a.jpg": None, "a.pts": pts(SHAPE)})
    convert_dataset(root, root / "a.json")
    assert json.loads((root / "a.json").read_text())["categories"][0]["keypoints"] == [*"01234"]


def test_frames_and_a_zips_images_are_saved_beside_the_labels(make_folder, tmp_path):
    root = make_folder(annotations("annot", [2, 5]))
    write_video(root / "vid.avi")
    convert_dataset(root, tmp_path / "frames/a.csv")
    samples = read_dataset(tmp_path / "frames").samples
    assert ([*map(index_of, samples)], len({each.photo for each in samples})) == ([1, 4], 1)

    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.xml", imglab([("a.png", SHAPE)]))
        archive.writestr("a.png", encoded(np.zeros((100, 120), np.uint8), "PNG"))
    assert convert_dataset(tmp_path / "a.zip", tmp_path / "out/a.tps").copied_images == 1
    assert len(read_dataset(tmp_path / "out").samples) == 1


@each_format
def test_nothing_is_replaced_unasked_and_an_input_never_is(source, tmp_path, format):
    output = tmp_path / OUTPUTS[format]
    convert_dataset(source, output, format)
    with pytest.raises(InputError, match="--force"):
        convert_dataset(source, output, format)
    convert_dataset(source, output, format, force=True)
    with pytest.raises(InputError, match="one of the inputs"):
        convert_dataset(tmp_path, output, format, force=True)
    [copy] = tmp_path.rglob("two.png")
    copy.write_text("mine")
    with pytest.raises(InputError, match="is another image"):
        convert_dataset(source, output, format, force=True)
    assert copy.read_text() == "mine"


def test_the_command_says_what_was_lost(source, tmp_path):
    result = run_scralign("dataset", "convert", source, "-o", tmp_path / "a.tps")
    assert "as tps: 3 shapes of 6 points" in result.stdout
    assert "warning: tps cannot hold the points' names" in result.stderr


def test_a_fits_measures_are_a_tables_last_columns(make_folder):
    shape = Shape(points=SHAPE, measures={"yaw": 12.5, "=open": NAN, "tip_x": 3})
    labels = Labels([LabelledImage("a.jpg", (120, 100), 1, [shape])], tuple("01234"), "wing")
    text = "".join(FORMATS["csv"].write(labels))
    assert [line.split(",")[-2:] for line in text.splitlines()] == [
        ["yaw", "'=open"],
        ["12.500", ""],
    ]
    assert "tip_x" in labels.lost[0]
    assert_points(make_folder({"a.jpg": None, "a.csv": text}), [SHAPE])
