"""`--to-label`."""

import json
from pathlib import Path

import numpy as np
import pytest

from scralign import Face, InputError
from scralign._cli.least_sure import LeastSure, thumbnail_of
from scralign._cli.outputs import Outputs
from scralign._media.images import encode_image, read_image, write_image
from scralign_service.learning.data import read_dataset
from tests.media.clips import write_clip
from tests.media.heic import heic
from tests.sdk.commands import run


def test_the_least_sure_of_each_kind_is_chosen(bundled, tmp_path):
    rng = np.random.default_rng(0)
    kinds = rng.integers(40, 200, (6, 8, 8)).repeat(8, 1).repeat(8, 2)
    chooser = LeastSure(tmp_path / "new", 3, bundled, Outputs([], False), False)
    for number in rng.permutation(60):  # ten of each kind, and the later are less sure
        image = (kinds[number // 10] + rng.integers(0, 20, (64, 64)) + number // 2).astype(np.uint8)
        errors = np.full(68, number / 10, np.float32)
        face = Face(rng.uniform(0, 63, (68, 2)).astype(np.float32), 1, (0, 0, 63, 63), errors)
        chooser.offer(
            Path(f"{number}.png"),
            [face],
            lambda face, image=image: thumbnail_of(image, face),
            lambda image=image: encode_image("a.png", image),
        )
    chooser.write()
    assert sorted(file.stem for file in tmp_path.glob("new/*.png")) == ["39", "49", "59"]


@pytest.fixture
def pictures(astronaut):
    """A face four times over, as it moves; a mirror image of it; and no face."""
    moving = [astronaut[:256, left : left + 320] for left in (60, 62, 64, 66)]
    return [*moving, astronaut[:256, 383:63:-1], np.zeros_like(moving[0])]


def assert_labelled_as_predicted(target, predictions):
    samples = read_dataset(target).samples
    assert len(samples) == 2
    for sample in samples:
        [face] = predictions(sample.image)
        np.testing.assert_allclose(sample.points, face["points"], atol=0.01)


@pytest.mark.parametrize("target", ["new", "new/labels.json"])
def test_align_copies_photos_with_their_labels(pictures, tmp_path, target):
    (tmp_path / "photos").mkdir()
    for number, picture in enumerate(pictures):
        write_image(tmp_path / f"photos/{number}.png", picture)
    (tmp_path / "photos/4.png").unlink()
    (tmp_path / "photos/4.heic").write_bytes(heic(pictures[4][..., ::-1]))
    printed = run("align", tmp_path / "photos", "--json", "--to-label", tmp_path / target)
    faces = [json.loads(line)["faces"] for line in printed.splitlines()]
    assert_labelled_as_predicted(tmp_path / target, lambda image: faces[int(image.name[0])])
    assert (tmp_path / "new/4.heic.jpg").exists()
    with pytest.raises(InputError, match="is not empty"):
        run("align", tmp_path / "photos", "--to-label", tmp_path / target)
    with pytest.raises(InputError, match="would overwrite the input"):
        run("align", tmp_path / "photos", "--to-label", tmp_path / "photos", "--force")


def test_track_writes_frames_with_their_labels(pictures, tmp_path):
    frames = [*pictures[:4], *[pictures[5]] * 4, *[pictures[4]] * 8]
    clip = write_clip(tmp_path / "clip.mp4", frames)
    printed = run("track", clip, "--to-label", tmp_path / "new", "--no-smooth")
    faces = [json.loads(line)["faces"] for line in printed.splitlines()]
    assert_labelled_as_predicted(tmp_path / "new", lambda image: faces[int(image.stem[-6:])])
    for image in tmp_path.glob("new/clip_*.png"):
        assert np.abs(read_image(image) - frames[int(image.stem[-6:])].astype(int)).mean() < 8
    run("track", clip, "--to-label", tmp_path / "one", "--count", 1)
    assert len(list(tmp_path.glob("one/*.png"))) == 1
