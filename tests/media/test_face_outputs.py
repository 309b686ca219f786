"""Pose, depths, visibility, measures and crops on the command line."""

import csv
import json

import numpy as np
import pytest

import scralign
from scralign._media.drawing import AXIS_COLOURS, GREEN, MAGENTA, draw_faces
from scralign._media.images import read_image, write_image
from tests.media.clips import numbered_frames, write_clip
from tests.runtime.tiny_models import tiny_model
from tests.sdk.commands import run

OUTPUTS = {"pose", "measures", "depths", "visibility"}


def strict_json(line):
    return json.loads(line, parse_constant=pytest.fail)


@pytest.fixture
def models(tmp_path):
    for version in (1, 2):
        (tmp_path / f"{version}.scrm").write_bytes(tiny_model(version=version))
    return tmp_path / "1.scrm", tmp_path / "2.scrm"


def test_align_prints_what_python_gives(models, portrait, tmp_path):
    write_image(photo := tmp_path / "a.png", portrait)
    arguments = ["align", photo, "--box", "80,70,170,160", "--model"]
    plain, record = (strict_json(run(*arguments, each, "--json"))["faces"][0] for each in models)
    face = scralign.Aligner(models[1]).align(portrait, (80, 70, 170, 160))
    assert record.keys() - plain.keys() == OUTPUTS
    angles = {"yaw": face.pose.yaw, "pitch": face.pose.pitch, "roll": face.pose.roll}
    assert record["pose"] == pytest.approx(angles, abs=0.006)
    assert record["depths"] == pytest.approx(face.depths, abs=0.006)
    assert record["visibility"] == pytest.approx(face.visibility, abs=0.001)
    assert record["measures"].keys() == {"width"}
    assert f"yaw {face.pose.yaw:z.0f}, " in run(*arguments, models[1])


def test_tracks_csv_is_its_json_and_nan_is_blank(models, tmp_path, monkeypatch):
    def update(self, frame, seconds, **_):
        face = self._aligner.align(frame, (10, 5, 50, 45))
        face.id, face.measures["width"] = 1, np.nan if seconds else 0.25
        return [face]

    monkeypatch.setattr(scralign.Tracker, "update", update)
    clip = write_clip(tmp_path / "a.mp4", numbered_frames(2))
    lines = run("track", clip, "--model", models[1]).splitlines()
    faces = [strict_json(line)["faces"][0] for line in lines]
    run("track", clip, "--model", models[1], "-o", tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [face["measures"]["width"] for face in faces] == [0.25, None]
    assert [row["width"] for row in rows] == ["0.25", ""]
    for face, row in zip(faces, rows, strict=True):
        assert None not in (*row, *row.values())
        assert [float(row[name]) for name in ("y2", "pitch", "z1", "visibility2")] == [
            face["points"][2][1],
            face["pose"]["pitch"],
            face["depths"][1],
            face["visibility"][2],
        ]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_hidden_points_and_the_pose_are_drawn_in_the_scene(rotation, mirrored):
    def stored(scene):
        return np.rot90(scene[:, ::-1] if mirrored else scene, rotation // 90)

    rows, columns = map(stored, np.indices((101, 101)))
    points = [np.argwhere((columns == x) & (rows == x))[0, ::-1] for x in (20, 80)]
    # The nose points right, so the head's x axis points away from the camera, and a little left.
    matrix = np.array([[-0.6, 0, -0.8], [0, 1, 0], [0.8, 0, -0.6]], np.float32)
    face = scralign.Face(np.float32(points), 1, (10, 10, 90, 90), np.zeros(2))
    face.visibility, face.pose = np.float32([0.9, 0.1]), scralign.Pose(127, 0, 0, matrix)
    drawn = draw_faces(np.zeros((101, 101, 3), np.uint8), [face], rotation, mirrored)
    places = {(20, 20): GREEN, (80, 80): MAGENTA}
    places |= zip([(30, 50), (50, 15), (78, 50)], AXIS_COLOURS, strict=True)
    for (x, y), colour in places.items():
        assert drawn[(columns == x) & (rows == y)].tolist() == [list(colour)]


def test_crops_are_pythons_and_replace_nothing(models, astronaut, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    head, aligner = astronaut[60:200, 170:310].copy(), scralign.Aligner(models[1])
    options = ["--model", models[1], "--max-faces", 2, "--crops", crops := tmp_path / "crops"]
    for name in ("us.png", "me.bmp", "me.jpg"):
        write_image(photos / name, head)
    run("align", photos, *options)
    names = sorted(file.name for file in crops.iterdir())
    assert names == [
        f"{stem}_{number}.png" for stem in ("me.bmp", "me.jpg", "us") for number in "12"
    ]
    for number, face in enumerate(aligner.find(head)[:2], 1):
        assert (read_image(crops / f"us_{number}.png") == scralign.crop(head, face)).all()
    assert np.ptp(read_image(crops / "me.jpg_1.png"), axis=2).mean() > 5  # in colour

    again = ["align", photos / "us.png", *options, "--crop-size", 150]
    with pytest.raises(AssertionError, match="add --force"):
        run(*again)
    assert read_image(crops / "us_1.png").shape == (112, 112, 3)
    run(*again, "--crop-template", "plain", "--force")
    expected = scralign.crop(head, aligner.find(head)[0], 150, template="plain")
    assert (read_image(crops / "us_1.png") == expected).all()


def test_crops_need_a_template(models, portrait, tmp_path):
    write_image(photo := tmp_path / "a.png", portrait)
    with pytest.raises(scralign.ModelError, match="no crop template"):
        run("align", photo, "--model", models[0], "--crops", tmp_path / "crops")
