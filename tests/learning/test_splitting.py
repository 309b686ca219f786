from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scralign_service.learning.errors import DataError
from scralign_service.learning.samples.splitting import hold_out


def groups(sizes, faces_in_an_image=1):
    return [
        SimpleNamespace(photo=f"{group}", image=Path(f"{group}/{face // faces_in_an_image}"))
        for group, size in enumerate(sizes)
        for face in range(size)
    ]


def split(samples, share=0.05, seed=0):
    return hold_out(samples, share, np.random.default_rng(seed))


def held_sizes(sizes, **options):
    is_held_out, kind = split(groups(sizes), **options)
    assert kind == "groups"
    return [part.sum() for part in np.split(is_held_out, np.cumsum(sizes)) if part.any()]


@given(
    st.lists(st.integers(1, 80), min_size=1, max_size=12), st.floats(0.01, 0.5), st.integers(0, 9)
)
def test_only_a_video_that_is_nearly_all_the_data_is_ever_cut(sizes, share, seed):
    sizes[0] += 19
    is_held_out, kind = split(groups(sizes), share, seed)
    fewest = min(6, sum(sizes) / 5)
    assert fewest <= is_held_out.sum() <= sum(sizes) / 2 + 1
    parts = np.split(is_held_out, np.cumsum(sizes))
    cut = [len(part) for part in parts if part.any() and not part.all()]
    assert cut == ([] if kind == "groups" else [max(sizes)])
    assert kind == "groups" or sum(sizes) - max(sizes) < fewest


def test_photos_give_the_share_that_was_asked_for():
    assert held_sizes([4] * 25, share=0.2) == [4] * 5


def test_ten_photos_leave_eight_to_learn_from():
    assert held_sizes([1] * 10) == [1, 1]


def test_of_a_few_videos_the_shortest_is_held_out():
    assert held_sizes([900, 300, 1200]) == [300]


def test_of_many_videos_several_are_held_out():
    assert held_sizes([500] * 80) == [500] * 4


def test_one_video_gives_its_last_whole_frames():
    is_held_out, kind = split(groups([200], faces_in_an_image=4))
    assert (np.flatnonzero(is_held_out).tolist(), kind) == ([*range(188, 200)], "end of one video")


def test_one_photo_cannot_be_split():
    with pytest.raises(DataError, match="all labels come from one photo"):
        split(groups([30], faces_in_an_image=30))
