"""300-VW: a video, and a .pts file for each frame."""

from contextlib import closing

import numpy as np
import pytest

from scralign._media.video import VideoWriter
from scralign_service.learning.data import check_dataset, read_dataset
from tests.data.exports import SHAPE, problems_of, pts


def write_video(path, frames=6):
    """A frame's brightness gives its index."""
    with closing(VideoWriter(path, 25)) as writer:
        for index in range(frames):
            writer.write(np.full((100, 120, 3), 20 + 40 * index, np.uint8))


def index_of(sample):
    return round((sample.read_image(grey=True).mean() - 20) / 40)


def annotations(folder, numbers):
    return {f"{folder}/{number:06}.pts": pts(SHAPE + 3 * number) for number in numbers}


@pytest.mark.parametrize("video", ["vid.avi", "clip.MP4", "clip.mkv"])
def test_frames_count_from_one_and_can_be_read_in_any_order(make_folder, video):
    root = make_folder(annotations("001/annot", [1, 2, 4, 6]))
    write_video(root / "001" / video)
    dataset = read_dataset(root)
    assert dataset.formats == ("300vw",)
    assert len({sample.image for sample in dataset.samples}) == 4
    assert [index_of(dataset.samples[row]) for row in (2, 2, 3, 0, 1)] == [3, 3, 5, 0, 1]


def test_a_file_0_makes_frames_count_from_zero(make_folder):
    root = make_folder(annotations("annot", [0, 1, 2]))
    write_video(root / "vid.avi")
    assert list(map(index_of, read_dataset(root).samples)) == [0, 1, 2]


def test_each_video_is_one_group_and_its_end_is_checked(make_folder):
    root = make_folder(annotations("001/annot", [1, 2]) | annotations("002/annot", [1, 2, 3]))
    write_video(root / "001/vid.avi")
    write_video(root / "002/vid.avi", frames=2)
    dataset = read_dataset(root)
    assert [sample.photo for sample in dataset.samples] == ["001/vid"] * 2 + ["002/vid"] * 2
    assert "002/annot/000003.pts: 002/vid.avi ends after 2 frames" in problems_of(dataset)


def test_a_playlist_is_not_followed(make_folder):
    playlist = "ffconcat version 1.0\nfile other/real.avi\n"
    root = make_folder(annotations("annot", [1]) | {"vid.avi": playlist, "other/a.md": ""})
    write_video(root / "other/real.avi")
    [problem] = check_dataset(root).report.problems
    assert "vid.avi: is damaged, or is not an AVI" in problem.message
