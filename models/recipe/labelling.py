"""The teacher's meshes for all the photos, kept in parts so that a stopped run can go on."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from models.recipe import teacher
from models.recipe.sources import LONDON, Photo
from scralign_service.learning.arrays import Bytes, Floats, Indices

_PHOTOS_IN_A_PART = 1000
_FACES_FOR_THE_MIRROR = 30
# The teacher's crop is not filtered, so a larger face would alias.
_LARGEST_FACE = 200


def _read(photo: Photo) -> tuple[Bytes, complex, float]:
    image = cv2.imread(str(photo.path), cv2.IMREAD_COLOR_RGB)
    assert image is not None, photo.path
    if (shrink := _shrink(photo)) > 1:
        image = cv2.resize(image, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)
    return np.asarray(image), photo.centre / shrink, photo.side / shrink


def _shrink(photo: Photo) -> int:
    return int(np.ceil(photo.side / _LARGEST_FACE))


def _label_part(order: Indices, photos: Sequence[Photo], file: Path) -> Path:
    if file.exists():
        return file
    cv2.setNumThreads(0)
    meshes = np.full((len(photos), teacher.VERTEX_COUNT, 3), np.nan, np.float32)
    spreads = np.full(len(photos), np.inf, np.float32)
    for row, photo in enumerate(photos):
        if label := teacher.label(*_read(photo), order):
            shrink = _shrink(photo)
            meshes[row] = label.mesh * shrink + np.array([0.5, 0.5, 0]) * (shrink - 1)
            spreads[row] = label.spread
    np.savez(unfinished := file.with_suffix(".part.npz"), meshes=meshes, spreads=spreads)
    return unfinished.replace(file)


def label_photos(photos: Sequence[Photo], folder: Path) -> tuple[Floats, Floats, Indices]:
    """Meshes, spreads and the mirror order. Where no face was seen, the spread is infinite."""
    folder.mkdir(parents=True, exist_ok=True)
    frontal = [photo for photo in photos if photo.source == LONDON][:_FACES_FOR_THE_MIRROR]
    order = teacher.mirror_order(list(map(_read, frontal)))
    starts = range(0, len(photos), _PHOTOS_IN_A_PART)
    parts = [photos[start : start + _PHOTOS_IN_A_PART] for start in starts]
    files = [folder / f"{start:06}.npz" for start in starts]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        done = [np.load(file) for file in pool.map(partial(_label_part, order), parts, files)]
    meshes, spreads = (
        np.concatenate([part[key] for part in done]) for key in ("meshes", "spreads")
    )
    return meshes, spreads, order
