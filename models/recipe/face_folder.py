"""Portraits on disk, with their labels in one file, and the data set that they make."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from models.recipe.portrait import SIDE
from models.recipe.synthesis import Face
from scralign_service.learning.arrays import Floats, Random, as_shapes
from scralign_service.learning.data import Sample
from scralign_service.learning.shapes import bounds, fit_similarity

_LABELS = "labels.npz"
_make: Callable[[Any, Random], Face | None]


def _start(make: Callable[[Any, Random], Face | None]) -> None:
    global _make
    _make = make
    cv2.setNumThreads(0)


def _write(task: tuple[Any, Random, Path]) -> Face | None:
    item, rng, file = task
    if face := _make(item, rng):
        cv2.imwrite(str(file), face.image, [cv2.IMWRITE_JPEG_QUALITY, 95])
    return face and face._replace(image=np.empty(0, np.uint8))


def write_faces(
    make: Callable[[Any, Random], Face | None], items: Sequence[Any], rng: Random, folder: Path
) -> None:
    """`make` gives None for an item that is to be left out."""
    files = [folder / f"{number:06}.jpg" for number in range(len(items))]
    tasks = zip(items, rng.spawn(len(items)), files, strict=True)
    # Forked, so that the meshes are shared and not copied.
    with ProcessPoolExecutor(None, get_context("fork"), _start, (make,)) as pool:
        made = {n: face for n, face in enumerate(pool.map(_write, tasks, chunksize=200)) if face}
    points = np.array([face.points for face in made.values()], np.float32)
    hidden = np.array([face.hidden for face in made.values()], np.float32)
    np.savez(folder / _LABELS, numbers=list(made), points=points, hidden=hidden)


def read_faces(folder: Path, neutral: Floats) -> Iterator[Sample]:
    labels, rng = np.load(folder / _LABELS), np.random.default_rng(0)
    mean = as_shapes(neutral[:, :2])
    middle, size = bounds(mean)
    for number, points, hidden in zip(*(labels[key] for key in labels.files), strict=True):
        shape = as_shapes(points[:, :2])
        # Other detectors' boxes go around a face, and the runtime's own follow the fitted mean
        # shape, which in profile is a third smaller. Training sees both, and all between.
        turn, shift = (complex(each[0]) for each in fit_similarity(mean, shape))
        centre, extent = bounds(shape)
        share = rng.random()
        centre += share * (turn * middle + shift - centre)
        side = max(extent.real, extent.imag)
        half = (side + share * (abs(turn) * max(size.real, size.imag) - side)) / 2
        box = (centre.real - half, centre.imag - half, centre.real + half, centre.imag + half)
        name = f"{folder.name}/{number:06}.jpg"
        yield Sample(
            folder.parent / name,
            np.ascontiguousarray(points[:, :2]),
            box,
            photo=name,
            source=name,
            size=(SIDE, SIDE),
            depths=np.ascontiguousarray(points[:, 2]),
            hidden=None if np.isnan(hidden).any() else hidden > 0,
        )
