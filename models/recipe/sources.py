"""The photos, in folders named and laid out as their makers publish them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scralign import InputError

HEADS = "fairface-img-margin125-trainval/val"
TIGHT_CROPS = "fairface-img-margin025-trainval/train"
POINTING = "HeadPoseImageDatabase"
LONDON = "neutral_front"
CLOTHING = "clothing-dataset-small"
GROCERIES = "GroceryStoreDataset/dataset"

# The makers' whole set has more, which would change the model.
_TIGHT_CROP_COUNT = 40_000
_HELD_OUT_PEOPLE = (14, 15)


class Photo(NamedTuple):
    path: Path
    source: str
    centre: complex
    """Of the face, roughly."""
    side: float
    held_out: bool


def files(root: Path, source: str, pattern: str) -> list[Path]:
    found = sorted(path for path in (root / source).glob(pattern) if path.name[0] != ".")
    if not found:
        raise InputError(f"{root / source}: holds no {pattern}; see models/README.md")
    return found


def is_for_reporting(head: Path) -> bool:
    """The part of FairFace that the benchmark reports on. The recipe never opens it."""
    return int(head.stem) % 5 == 0


def _is_held_out(fairface: Path) -> bool:
    return int(fairface.stem) % 10 == 1


def pointing_pose(photo: Path) -> tuple[int, int, int]:
    """From a name such as person14246+0-15: its series, and its rough pitch and yaw."""
    found = re.search(r"(\d)\d\d([+-]\d+)([+-]\d+)$", photo.stem)
    assert found, photo
    return int(found[1]), int(found[2]), int(found[3])


def face_photos(root: Path) -> Iterator[Photo]:
    for path in files(root, LONDON, "*.jpg"):
        yield Photo(path, LONDON, 675 + 740j, 520, False)
    for path in files(root, HEADS, "*.jpg"):
        if not is_for_reporting(path):
            yield Photo(path, HEADS, 224 + 235j, 140, _is_held_out(path))
    for path in files(root, POINTING, "Person*/*.jpg"):
        x, y, width, height = map(float, path.with_suffix(".txt").read_text().split()[-4:])
        person = int(re.sub(r"\D", "", path.parent.name))
        yield Photo(path, POINTING, complex(x, y), (width + height) / 2, person in _HELD_OUT_PEOPLE)
    for path in files(root, TIGHT_CROPS, "*.jpg"):
        if int(path.stem) <= _TIGHT_CROP_COUNT:
            yield Photo(path, TIGHT_CROPS, 112 + 125j, 163, _is_held_out(path))


def cloth_photos(root: Path) -> list[Path]:
    return files(root, CLOTHING, "*/*/*.jpg")


def grocery_photos(root: Path) -> list[Path]:
    return [
        path
        for part in ("train", "val", "test")
        for path in files(root, GROCERIES, f"{part}/**/*.jpg")
    ]
