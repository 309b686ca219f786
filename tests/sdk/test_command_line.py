"""`scralign align` and `scralign track`."""

import csv
import json
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image

from scralign._media.images import read_image, write_image
from scralign._media.video import VideoReader, VideoWriter
from tests.support.model_fixtures import ASTRONAUT_BOX, mean_distance, run_scralign


@pytest.fixture
def photo(astronaut, tmp_path):
    write_image(tmp_path / "Zoë.png", astronaut)
    return tmp_path / "Zoë.png"


@pytest.fixture
def video(astronaut, tmp_path):
    with closing(VideoWriter(tmp_path / "clip.avi", 25)) as writer:
        for left in range(0, 60, 3):
            writer.write(astronaut[:256, left : left + 320].copy())
    return tmp_path / "clip.avi"


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_refused(result, cause):
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_align_from_a_box_and_draw(bundled, astronaut, photo, tmp_path):
    box = ",".join(map(str, ASTRONAUT_BOX))
    (record,) = records(
        run_scralign("align", photo, "--box", box, "--json", "--draw", tmp_path / "out.png")
    )
    points = bundled.align(astronaut, ASTRONAUT_BOX).points
    assert mean_distance(record["faces"][0]["points"], points) < 0.001
    x, y = points.round().astype(int).T
    blue, green, _ = read_image(tmp_path / "out.png")[y, x].T.astype(int)
    assert (green - blue > 80).all()


def test_exif_orientation_is_honoured(bundled, astronaut, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(astronaut[..., ::-1])).save(
        tmp_path / "phone.jpg", exif=exif, quality=95
    )
    (record,) = records(run_scralign("align", tmp_path / "phone.jpg", "--json"))
    assert mean_distance(record["faces"][0]["points"], bundled.find(astronaut)[0].points) < 0.5


def test_a_folder_is_finished_despite_a_broken_image(astronaut, tmp_path):
    folder = tmp_path / "photos"
    (folder / "trip").mkdir(parents=True)
    write_image(folder / "trip/a.JPG", astronaut)
    write_image(folder / "wall.png", astronaut * 0)
    for name in ("broken.jpg", "._wall.png", "notes.txt"):
        (folder / name).write_text("no pixels")
    result = run_scralign("align", folder, "--json", "--draw", tmp_path / "drawn")
    assert [len(record["faces"]) for record in records(result)] == [1, 0]
    assert_refused(result, "broken.jpg: is damaged")
    assert (tmp_path / "drawn/trip/a.JPG").is_file()


def test_align_refuses_bad_options(photo):
    original = photo.read_bytes()
    assert_refused(run_scralign("align", photo, "--draw", photo), "would overwrite")
    assert_refused(run_scralign("align", photo, "--box", "1,2,3"), "LEFT,TOP,RIGHT,BOTTOM")
    assert_refused(run_scralign("align", photo, "--box", "5,5,5,5"), "is empty")
    assert_refused(run_scralign("align", photo, "--model", photo), "not a scralign model")
    assert photo.read_bytes() == original


def test_track_writes_json_lines_csv_and_video(video, tmp_path):
    result = run_scralign("track", video)
    frames = records(result)
    assert "20 frames, 20 with a face" in result.stderr
    assert [frame["time"] for frame in frames] == pytest.approx(np.arange(20) / 25)
    noses = [frame["faces"][0]["points"][30][0] for frame in frames]
    assert noses == pytest.approx(224 - np.arange(0, 60, 3), abs=3)

    run_scralign(
        "track", video, "-o", tmp_path / "out.csv", "--draw", tmp_path / "out.mp4", check=True
    )
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["id"], float(row["x30"])) for row in rows] == [("1", nose) for nose in noses]
    drawn, plain = (
        [frame for _, frame in VideoReader(str(path))] for path in (tmp_path / "out.mp4", video)
    )
    assert len(drawn) == 20
    assert (cv2.absdiff(drawn[5], plain[5]).max(-1) > 60).sum() > 200


def test_track_refuses_bad_input(video, tmp_path):
    original = video.read_bytes()
    (tmp_path / "text.mp4").write_text("no frames")
    (tmp_path / "cut.avi").write_bytes(original[: len(original) // 2])
    assert_refused(run_scralign("track", tmp_path / "absent.mp4"), "no such video")
    assert_refused(run_scralign("track", tmp_path / "text.mp4"), "not a video")
    assert_refused(run_scralign("track", tmp_path / "cut.avi"), "breaks off after")
    assert_refused(run_scralign("track", "57"), "no camera")
    assert_refused(run_scralign("track", video, "--draw", video), "different files")
    assert_refused(run_scralign("track", video, "-o", tmp_path / "no/out.csv"), "No such file")
    assert_refused(run_scralign("track", video, "-o", tmp_path / "out.xls"), ".jsonl or .csv")
    assert video.read_bytes() == original
