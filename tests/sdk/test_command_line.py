"""`scralign align` and `scralign track`."""

import csv
import json
import os
from contextlib import closing
from importlib.metadata import version

import cv2
import numpy as np
import pytest
from PIL import Image

from scralign import InputError
from scralign._media.drawing import GREEN, MAGENTA
from scralign._media.images import read_image, write_image
from scralign._media.video import VideoReader, VideoWriter
from tests.media.clips import write_clip
from tests.media.heic import heic
from tests.sdk.commands import run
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
    colours = read_image(tmp_path / "out.png")[y, x]
    assert set(map(tuple, colours.tolist())) <= {GREEN, MAGENTA}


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
    cut = run_scralign("track", tmp_path / "cut.avi")
    assert_refused(cut, f"ends unexpectedly after {len(records(cut))} frames")
    assert [record["frame"] for record in records(cut)][:3] == [0, 1, 2]
    assert_refused(run_scralign("track", "57"), "the camera cannot be opened")
    assert_refused(run_scralign("track", video, "-o", tmp_path / "no/out.csv"), "No such file")
    assert_refused(run_scralign("track", video, "-o", tmp_path / "out.xls"), ".jsonl or .csv")
    assert video.read_bytes() == original


def test_no_file_of_a_folder_is_skipped_in_silence(astronaut, video, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (folder / "IMG_1.HEIC").write_bytes(heic(astronaut[..., ::-1]))
    Image.fromarray(astronaut[..., ::-1]).save(folder / "download.php", "JPEG")
    for name in ("IMG_2.CR3", "notes.txt", "IMG_1.MOV"):
        (folder / name).write_text("no pixels")
    result = run_scralign("align", folder, video, "--json", "--draw", tmp_path / "drawn")
    assert [len(record["faces"]) for record in records(result)] == [1, 1]
    drawn = sorted(file.name for file in (tmp_path / "drawn").iterdir())
    assert drawn == ["IMG_1.HEIC.jpg", "download.php.jpg"]
    assert_refused(result, "IMG_2.CR3: .cr3 photos cannot be read")
    assert "skipped 2 other files (.mov, .txt); for videos, use `scralign track`" in result.stderr
    assert "clip.avi: is a video; use `scralign track`" in result.stderr


@pytest.mark.parametrize("command", ["align", "track"])
def test_rotation_and_mirroring_are_pythons(bundled, astronaut, tmp_path, command):
    stored = np.rot90(astronaut[:256, ::-1]).copy()
    if command == "align":
        write_image(file := tmp_path / "a.png", stored)
    else:
        file = write_clip(tmp_path / "a.mkv", [stored], codec="ffv1", pixel_format="bgr0")
    options = ["--rotation", 90, "--mirrored", *["--json"] * (command == "align")]
    [face] = json.loads(run(command, file, *options))["faces"]
    [expected] = bundled.find(stored, rotation=90, mirrored=True)
    assert mean_distance(face["points"], expected.points) < 1


def test_faces_are_chosen_by_size_and_confidence(portrait, video, tmp_path):
    small = np.pad(cv2.resize(portrait, (180, 180)), ((0, 76), (0, 0)))
    write_image(photo := tmp_path / "two.png", np.hstack([small, portrait]))

    def faces(*options):
        return json.loads(run("align", photo, "--json", *options))["faces"]

    assert len(faces()) == 2
    assert [face["box"][0] > 180 for face in faces("--max-faces", 1)] == [True]
    assert len(faces("--box", "0,190,60,250")) == 1
    assert faces("--box", "0,190,60,250", "--min-confidence", 0.5) == []
    sideways = run("track", video, "--rotation", 180, "--min-confidence", 1).splitlines()
    assert [json.loads(line)["faces"] for line in sideways] == [[]] * 20


@pytest.mark.parametrize(
    ("command", "option", "name"),
    [
        ("align", "--draw", "mine.png"),
        ("align", "-o", "mine.csv"),
        ("track", "--draw", "mine.avi"),
        ("track", "-o", "mine.csv"),
    ],
)
def test_a_file_needs_force_and_an_input_is_never_replaced(photo, video, command, option, name):
    source = photo if command == "align" else video
    original, mine, backup = source.read_bytes(), source.with_name(name), source.with_name("backup")
    for link in (mine.hardlink_to, mine.symlink_to):
        link(source)
        with pytest.raises(InputError, match="would overwrite the input"):
            run(command, source, option, mine, "--force")
        mine.unlink()
    mine.write_bytes(b"mine")
    backup.hardlink_to(mine)
    with pytest.raises(InputError, match="exists; choose another name"):
        run(command, source, option, mine)
    assert mine.read_bytes() == b"mine"
    run(command, source, option, mine, "--force")
    assert mine.read_bytes() != b"mine"
    assert (source.read_bytes(), backup.read_bytes()) == (original, b"mine")


def test_drawing_into_a_folder_keeps_its_photos(photo, tmp_path):
    (tmp_path / "album").mkdir()
    (tmp_path / "album" / photo.name).write_text("the only copy")
    with pytest.raises(InputError, match="add --force"):
        run("align", photo, "--draw", tmp_path / "album")
    assert (tmp_path / "album" / photo.name).read_text() == "the only copy"


def test_standard_input_is_an_input(video):
    with video.open("rb") as file:
        result = run_scralign("track", "-", "--draw", video, "--force", stdin=file)
    assert_refused(result, "would overwrite the input")


def test_names_reach_a_terminal_as_text(photo, tmp_path):
    name = os.fsdecode(b"\x1b[2J\xc2\x9b\xff")
    photo.rename(tmp_path / f"{name}.png")
    (tmp_path / f"{name}.jpg").write_text("no pixels")
    for arguments in (["align", tmp_path], ["align", tmp_path, "--json"], ["track", name]):
        result = run_scralign(*arguments)
        assert "\\x1b[2J" in result.stderr
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_version():
    assert run("--version") == f"scralign {version('scralign')}\n"
