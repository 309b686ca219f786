"""Learns BASIFT's sign(L): the map from one-hot orientation codes that best imitates SIFT."""

import numpy as np

from scralign import _runtime
from scralign._runtime import DESCRIPTOR_SIZE
from scralign_service.learning.arrays import Bytes, Random
from scralign_service.learning.network.ridge import NormalEquations
from scralign_service.learning.progress import Step

PATCH_SIDE = 21
_PIXELS, _BINS = 256, 8
_ROUNDS, _PATCHES_IN_A_ROUND = 12, 5000
# Most of L is noise around zero, to which a plain sign would give full weight.
_DEAD_ZONE = 0.8


def describe_patches(patches: Bytes) -> tuple[Bytes, Bytes]:
    """Each patch's SIFT descriptor, and its pixels' orientation bins."""
    sift = np.empty((len(patches), DESCRIPTOR_SIZE), np.uint8)
    bins = np.empty((len(patches), _PIXELS), np.uint8)
    _runtime.describe_patches(np.ascontiguousarray(patches), sift, bins)
    return sift, bins


def learn_sign_table(images: Bytes, rng: Random, step: Step) -> Bytes:
    """sign(L) + 1, as (pixel * 8 + bin, descriptor byte), from random patches of square images."""
    windows = np.lib.stride_tricks.sliding_window_view(images, (PATCH_SIDE, PATCH_SIDE), (1, 2))
    equations = NormalEquations(_PIXELS * _BINS, DESCRIPTOR_SIZE)
    for part in step.parts([1] * _ROUNDS):
        places = rng.integers(windows.shape[:3], size=(_PATCHES_IN_A_ROUND, 3))
        patches = windows[tuple(places.T)]
        # Flat patches have no orientations to speak of.
        sift, bins = describe_patches(patches[np.ptp(patches, axis=(1, 2)) > 8])
        if len(sift):
            one_hot = np.eye(_BINS, dtype=np.float32)[bins].reshape(len(bins), -1)
            equations.add(one_hot - one_hot.mean(0), sift - sift.mean(0, np.float32), part)
    linear_map = equations.solve(0.01, step.part(1, 1))
    is_strong = np.abs(linear_map) > np.quantile(np.abs(linear_map), _DEAD_ZONE)
    return np.asarray(np.sign(linear_map) * is_strong + 1, np.uint8)
