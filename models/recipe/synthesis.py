"""Training faces: each well-labelled photo as it is, and changed copies of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from models.recipe import coverings, eyes, mouths, movements
from models.recipe.points import PointRule
from models.recipe.portrait import SIDE, Portrait
from models.recipe.sources import HEADS, Photo
from scralign_service.learning.arrays import Bytes, Flags, Floats, Indices, Random

# The teacher is trusted where its views agree, and it turns heads too little past this yaw.
_MAX_SPREAD, _MAX_YAW = 1.6, 50
# Below the first brightness around the eyes, relative to the skin, a face nearly always wears
# sunglasses. Up to the second it may, and its visibility is not known.
_SUNGLASSES, _NO_SUNGLASSES = 0.42, 0.62
_AROUND_THE_EYE, _SKIN = (
    [229, 230, 231, 118, 119, 120, 24, 23, 27, 28],
    [205, 206, 207, 50, 9, 151, 4],
)
_EYES = slice(36, 48)
# The jaw's points and those under the nose.
_EDGE_ON = np.isin(np.arange(68), np.r_[:17, 31:36])
_SURROUNDINGS = 400

# Lips this far apart, in distances between the eyes' corners, can be opened further as they are.
_OPEN, _WIDE_OPEN, _GAPES = 0.21, 0.33, (0.3, 0.75)

CHANCES = {"turn": 0.55, "lift": 0.25, "shut": 0.1, "sleep": 0.08}
CHANCES |= {"mask": 0.12, "wrap": 0.14, "sunglasses": 0.08, "hand": 0.08}
MOUTH_CHANCES = {"open": 1, "widen": 0.8, "gape": 0.25, "turn": 0.2, "lift": 0.2, "shut": 0.1}


class Face(NamedTuple):
    image: Bytes
    points: Floats
    """(68, 3)"""
    hidden: Floats
    """(68,): 1, 0, or NaN where it is not known."""


def read_grey(path: Path) -> Bytes:
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    assert image is not None, path
    return np.asarray(image)


@dataclass(frozen=True)
class Studio:
    photos: Sequence[Photo]
    meshes: Floats
    spreads: Floats
    has_shut_eyes: Flags
    rule: PointRule
    cloths: Sequence[Path]

    @cached_property
    def yaws(self) -> Floats:
        yaws = np.full(len(self.photos), np.inf)
        for row in np.flatnonzero(self.spreads < _MAX_SPREAD):
            yaws[row] = abs(self.rule.head.pose(self.meshes[row]).yaw_and_pitch[0])
        return yaws

    def rows(self, *, held_out: bool, trusted: bool = True) -> Indices:
        is_held_out = np.array([photo.held_out for photo in self.photos])
        return np.flatnonzero((is_held_out == held_out) & ((self.yaws < _MAX_YAW) == trusted))

    def plan(
        self, rows: Indices, count: int, chances: dict[str, float], rng: Random
    ) -> list[tuple[int, frozenset[str]]]:
        """Which photo each changed copy is of, and its changes."""
        changes = (
            frozenset(n for n, p in chances.items() if rng.random() < p) for _ in range(2 * count)
        )
        # A head that is turned already has the cheek and the ear that a profile needs.
        sharp = 1 / (0.3 + self.spreads[rows])
        gaps = mouths.gaps(self.meshes[rows])
        frontal = sharp**2 * (self.yaws[rows] < 28)
        # The first of a copy's changes that is named here chooses its photo.
        weights = {
            "gape": frontal,
            "open": sharp * np.clip(gaps - _OPEN, 0, 0.16) ** 1.2,
            "sleep": sharp * self.has_shut_eyes[rows],
            "shut": frontal,
            "turn": sharp * (3 + self.yaws[rows]) ** 1.3,
            "": sharp**2,
        }
        drawn = {name: rng.choice(rows, count, p=p / p.sum()) for name, p in weights.items()}
        return [
            (int(drawn[next((name for name in drawn if name in each), "")][index]), each)
            for index, each in zip(range(count), filter(None, changes), strict=False)
        ]

    @cached_property
    def interiors(self) -> list[Floats]:
        """Of real wide-open mouths."""
        rows, rng = self.rows(held_out=False), np.random.default_rng(0)
        rows = rows[(mouths.gaps(self.meshes[rows]) > _WIDE_OPEN) & (self.yaws[rows] < 28)]
        return [mouths.interior_of(self._portrait(row, None, rng)) for row in rows]

    @cached_property
    def surroundings(self) -> list[Bytes]:
        rows = [row for row in self.rows(held_out=False) if self.photos[row].source == HEADS]
        rng = np.random.default_rng(0)
        return [self._portrait(row, None, rng).image for row in rows[:_SURROUNDINGS]]

    def _portrait(self, row: int, other: Bytes | None, rng: Random) -> Portrait:
        photo = read_grey(self.photos[row].path)
        return Portrait.of(photo, self.meshes[row], self.rule.head, other, rng)

    def _cloth(self, rng: Random) -> Bytes:
        photo = read_grey(self.cloths[int(rng.integers(len(self.cloths)))])
        side = min(photo.shape) * rng.uniform(0.3, 0.8)
        middle = cv2.getRectSubPix(photo, (int(side),) * 2, np.array(photo.shape[::-1]) / 2)
        return np.asarray(cv2.resize(middle, (SIDE, SIDE)))

    def make(self, row: int, changes: frozenset[str], rng: Random) -> Face:
        other = self.surroundings[rng.integers(len(self.surroundings))]
        portrait = self._portrait(row, other, rng)
        brightness = _brightness_around_eyes(portrait)
        if brightness < _NO_SUNGLASSES or changes & {"sunglasses", "sleep"}:
            changes -= {"shut"}
        if changes & {"mask", "wrap"}:
            changes -= {"hand"}
        if "gape" in changes:
            interior = self.interiors[rng.integers(len(self.interiors))]
            mouths.open_onto(portrait, rng.uniform(*_GAPES), interior, rng)
        elif "widen" in changes:
            gap = float(mouths.gaps(portrait.mesh))
            mouths.widen(portrait, min(gap * rng.uniform(1.1, 2.1), _GAPES[1]), rng)
        _move(portrait, changes, rng)
        if "mask" in changes:
            coverings.wear_mask(portrait, self._cloth(rng), rng)
        elif "wrap" in changes:
            kind = str(rng.choice(["scarf", "scarf", "bold", "flat"]))
            if kind == "scarf":
                coverings.wear_scarf(portrait, self._cloth(rng), rng)
            else:
                coverings.wear_mask(portrait, self._cloth(rng), rng, kind)
        if "sunglasses" in changes:
            coverings.wear_sunglasses(portrait, other[::-1], rng)
        if "hand" in changes:
            coverings.raise_hand(portrait, rng)

        points = self.rule(portrait.mesh)
        x, y = np.clip(np.rint(points[:, :2]), 0, SIDE - 1).astype(int).T
        is_covered = cv2.dilate(portrait.covered, np.ones((3, 3)))[y, x] > 0.5
        is_behind = self.rule.head.hides(portrait.mesh, points, SIDE, _EDGE_ON)
        hidden = (is_covered | is_behind).astype(np.float32)
        if brightness < _SUNGLASSES:
            hidden[_EYES] = 1
        elif brightness < _NO_SUNGLASSES and "sunglasses" not in changes:
            hidden[:] = np.nan
        return Face(portrait.image, points, hidden)


def _brightness_around_eyes(portrait: Portrait) -> float:
    sides = (np.arange(468), portrait.head.mirror_order)
    return max(
        (portrait.tone_at(list(side[_AROUND_THE_EYE])) + 5)
        / (portrait.tone_at(list(side[_SKIN])) + 5)
        for side in sides
    )


def _move(portrait: Portrait, changes: frozenset[str], rng: Random) -> None:
    yaw, pitch = portrait.head.pose(portrait.mesh).yaw_and_pitch
    if "shut" in changes:
        share = 1 if rng.random() < 0.75 else rng.uniform(0.3, 1)
        for left in [False, True] if rng.random() < 0.65 else [rng.random() < 0.5]:
            eyes.shut_eye(portrait, share, rng, left=left)
    if "lift" in changes:
        degrees = rng.uniform(8, 28) * (1 if pitch + rng.normal(5, 8) > 0 else -1)
        degrees = np.clip(pitch + degrees, -40, 45) - pitch
        movements.lift(portrait, degrees, rng)
    if "turn" in changes:
        if yaw < 0:
            portrait.flip()
        most = 35 if changes & {"open", "sleep", "shut"} else min(55, 92 - abs(yaw))
        movements.turn_right(portrait, rng.uniform(12, most), rng)
        if yaw < 0:
            portrait.flip()
