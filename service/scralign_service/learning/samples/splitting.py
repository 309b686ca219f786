"""Chooses the faces to validate on, when the user gives none."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from scralign_service.learning.arrays import Flags, Indices, Random
from scralign_service.learning.data import Sample
from scralign_service.learning.errors import DataError

SplitKind = Literal["given", "groups", "end of one video"]

_MIN_FACES, _MAX_FACES = 6, 500
_SHARE_OF_A_FEW = 0.2
# One long video has faces enough, but shows only one subject.
_ENOUGH_GROUPS = 6


def hold_out(samples: Sequence[Sample], share: float, rng: Random) -> tuple[Flags, SplitKind]:
    """Whole photos and videos; or, if nearly all the data is one video, the end of that."""
    _, groups, sizes = np.unique(
        [each.photo for each in samples], return_inverse=True, return_counts=True
    )
    fewest = min(_MIN_FACES, math.ceil(_SHARE_OF_A_FEW * len(samples)))
    wanted = int(np.clip(round(share * len(samples)), fewest, _MAX_FACES))
    is_held_out = _whole_groups(sizes, wanted, share, rng)[groups]
    if is_held_out.sum() < fewest:
        ending = _last_frames(samples, np.flatnonzero(groups == sizes.argmax()), wanted)
        if ending.any():
            return ending, "end of one video"
    if not is_held_out.any():
        raise DataError(
            "all labels come from one photo, so none can be held out:"
            " add photos, or a validation set"
        )
    return is_held_out, "groups"


def _whole_groups(sizes: Indices, wanted: int, share: float, rng: Random) -> Flags:
    total, order = sizes.sum(), rng.permutation(len(sizes))
    # Groups that would cost training more than was asked for come last, the smallest first.
    excess = np.maximum(sizes[order] - max(wanted, share * total), 0)
    is_held_out, faces, count = np.zeros(len(sizes), bool), 0, 0
    for group in order[np.argsort(excess, kind="stable")]:
        with_it = faces + sizes[group]
        is_needed = faces < wanted and with_it <= total / 2
        if is_needed or (count < _ENOUGH_GROUPS and with_it <= share * total):
            is_held_out[group], faces, count = True, with_it, count + 1
    return is_held_out


def _last_frames(samples: Sequence[Sample], video: Indices, wanted: int) -> Flags:
    """Frames drawn at random would each have a near copy among the training faces."""
    frames = {samples[row].image for row in video[-wanted:]}
    is_in_them = np.array([each.image in frames for each in samples])
    return is_in_them if is_in_them.sum() < len(video) else np.zeros_like(is_in_them)
