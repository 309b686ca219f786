"""Shut eyes: telling the real ones, which the teacher leaves ajar, and drawing more."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.optimize import minimize

from models.recipe.head import LOWER_LID, UPPER_LID
from models.recipe.portrait import CHEEKS, ROWS, TICKS, Portrait, blend, filled, heights, stroked
from scralign_service.learning.arrays import Bytes, Flags, Floats, Indices, Random
from scralign_service.learning.network.descent import cross_entropy

_BROW = 52
# The teacher's height over width. Between these, shut eyes and narrow open ones are mixed.
_SURELY_SHUT, _SURELY_OPEN = 0.115, 0.2
_OPEN_EXAMPLES = 6000
_PATCH_WIDTH, _PATCH_HEIGHT, _EYE_PIXELS = 32, 24, 24
_SHUT_GAP = 0.04


def _lids(mirror_order: Indices) -> list[tuple[Indices, Indices]]:
    """The upper and lower lid of the right eye, and of the left."""
    sides = (np.arange(len(mirror_order)), mirror_order)
    return [(side[UPPER_LID], side[LOWER_LID]) for side in sides]


def _ratios(meshes: Floats, mirror_order: Indices) -> Floats:
    """(N, 2)"""
    columns = [
        np.linalg.norm(meshes[:, upper[3:6]] - meshes[:, lower[3:6]], axis=-1).mean(1)
        / np.linalg.norm(meshes[:, upper[0]] - meshes[:, upper[-1]], axis=-1)
        for upper, lower in _lids(mirror_order)
    ]
    return np.column_stack(columns)


def _describe(photo: Bytes, upper: Floats, lower: Floats, squeeze: float) -> Floats:
    """Pixels and gradients of one eye, laid level with its outer corner on the left."""
    across = (upper[-1] - upper[0])[:2] / _EYE_PIXELS
    down = np.array([-across[1], across[0]])
    down *= np.sign(down[1]) / squeeze
    middle = (upper + lower)[2:7, :2].mean(0) / 2
    origin = middle - across * _PATCH_WIDTH / 2 - down * _PATCH_HEIGHT / 2
    size, flags = (_PATCH_WIDTH, _PATCH_HEIGHT), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(photo, np.c_[across, down, origin], size, flags=flags).astype(np.float32)
    patch = cv2.GaussianBlur((patch - patch.mean()) / (patch.std() + 2), (0, 0), 0.7)
    y, x = np.gradient(patch)
    planes = [
        patch / 3,
        *(np.sqrt(np.maximum(s * g, 0)) for g in (x, y, x + y, x - y) for s in (1, -1)),
    ]
    return np.concatenate(
        [cv2.resize(each, (8, 8), None, 0, 0, cv2.INTER_AREA) for each in planes], None
    )


def find_shut_eyes(
    read: Callable[[int], Bytes], meshes: Floats, mirror_order: Indices, rng: Random
) -> Flags:
    """(N, 2), by a classifier that learns from the eyes that the teacher is sure of.

    Its open examples are squeezed as narrow as the doubtful eyes, so that it looks for an iris
    and not for height.
    """
    ratios, lids = _ratios(meshes, mirror_order), _lids(mirror_order)
    is_example = (ratios > _SURELY_OPEN) & (ratios < 1.5 * _SURELY_OPEN)
    is_example &= rng.random((len(ratios), 1)) < _OPEN_EXAMPLES / is_example.sum()
    is_used = is_example | (ratios < _SURELY_OPEN)
    described = []
    for row in np.flatnonzero(is_used.any(1)).tolist():
        photo, mesh = read(row), meshes[row]
        for side in np.flatnonzero(is_used[row]):
            squeeze = min(1, rng.uniform(0.6, 1.15)) if is_example[row, side] else 1
            described.append(_describe(photo, mesh[lids[side][0]], mesh[lids[side][1]], squeeze))
    features = np.array(described)
    features = np.column_stack([features - features.mean(0), np.ones(len(features), np.float32)])
    is_sure = (is_example | (ratios < _SURELY_SHUT))[is_used]
    examples, labels = features[is_sure], (~is_example[is_used][is_sure]).astype(np.float32)

    def cost(weights: Floats) -> tuple[float, Floats]:
        losses, slopes = cross_entropy(examples @ weights, labels)
        return float(losses.sum() + weights @ weights), slopes @ examples + 2 * weights

    weights = minimize(cost, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
    is_shut = np.zeros(ratios.shape, bool)
    # The teacher's own doubt counts too.
    is_shut[is_used] = features @ weights > (ratios[is_used] - 0.14) / 0.025
    return is_shut & ~is_example


def with_lids_closed(meshes: Floats, is_shut: Flags, mirror_order: Indices) -> Floats:
    closed, ratios = meshes.copy(), _ratios(meshes, mirror_order)
    for side, (upper, lower) in enumerate(_lids(mirror_order)):
        share = np.where(is_shut[:, side], np.maximum(1 - _SHUT_GAP / ratios[:, side], 0), 0)
        half = share[:, None, None] * (meshes[:, lower] - meshes[:, upper]) / 2
        closed[:, upper] += half
        closed[:, lower] -= half
    return closed


def shut_eye(portrait: Portrait, share: float, rng: Random, *, left: bool) -> None:
    """Draws the upper lid down over this share of the eye."""
    mesh, order = portrait.mesh, portrait.head.mirror_order if left else np.arange(468)
    upper, lower = order[UPPER_LID], order[LOWER_LID]
    top, bottom = heights(mesh[upper]), heights(mesh[lower])
    drop = share * np.maximum(bottom - top, 0)
    # The lashes go down as they are, and the skin above them stretches.
    lashes, crease = top - rng.uniform(1, 2.5), top - rng.uniform(5, 8)
    edge = top + drop
    sources = ROWS - drop * np.clip((ROWS - crease) / (lashes + drop - crease), 0, 1)
    columns = np.ascontiguousarray(np.broadcast_to(TICKS, sources.shape))
    lid = cv2.remap(portrait.image, columns, sources.astype(np.float32), cv2.INTER_LINEAR)
    reach = np.clip(edge + 0.5 + share - ROWS, 0, 1) * np.minimum(drop, 1)
    portrait.image = blend(portrait.image, np.asarray(lid, np.uint8), reach)

    skin = portrait.tone_at([*order[[_BROW, 222, 223, 230]], *CHEEKS]) * rng.uniform(0.7, 1.05)
    before = mesh[upper]
    mesh[upper, 1:] += share * 0.88 * (mesh[lower, 1:] - mesh[upper, 1:])
    # A shut lid catches the light that the open eye's socket did not.
    bulge = filled(np.vstack([before - [0, 2, 0], mesh[upper][::-1] - [0, 1.5, 0]]), 1.3)
    portrait.image = blend(portrait.image, skin, bulge * share * rng.uniform(0.3, 0.95))
    line = stroked([mesh[upper] + [0, 0.5, 0]], rng.uniform(1, 2.2), rng.uniform(0.7, 1.3))
    dark = min(portrait.tone_at(list(upper)), 0.4 * skin) * rng.uniform(0.5, 1)
    portrait.image = blend(portrait.image, dark, line * share * rng.uniform(0.2, 0.8))
