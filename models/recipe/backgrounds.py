"""Photos with no upright face in them, for the detector to reject."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

import scralign
from models.recipe import teacher
from models.recipe.sources import HEADS, Photo
from models.recipe.synthesis import read_grey
from scralign_service.learning.samples.negatives import paint_out
from scralign_service.learning.shapes import corners

# One whole head in this many is kept too, upside down: a face's parts, but no face.
_UPSIDE_DOWN = 3
_PEOPLE = "people-"
_SURE_FIT = 0.5


def _clear(task: tuple[Path, Photo | None, Path]) -> None:
    path, photo, output = task
    cv2.setNumThreads(0)
    colour = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    assert colour is not None, path
    image, boxes = (
        cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY),
        teacher.possible_faces(np.asarray(colour)),
    )
    if photo:
        if int(path.stem) % _UPSIDE_DOWN == 0:
            cv2.imwrite(str(output.with_stem(f"{output.stem}-turned")), image[::-1])
        middle = np.tile([photo.centre.real, photo.centre.imag], 2)
        boxes = np.vstack([boxes, middle + 0.5 * photo.side * np.array([-1, -1, 1, 1])])
    for box in boxes:
        paint_out(np.asarray(image), box)
    cv2.imwrite(str(output), image)


def write_backgrounds(photos: Sequence[Photo], scenes: Sequence[Path], folder: Path) -> None:
    """Whole heads' photos give hair, hands, bodies and rooms. Packets and shirts show faces too."""
    heads: list[tuple[Path, Photo | None]] = [
        (photo.path, photo) for photo in photos if photo.source == HEADS and not photo.held_out
    ]
    tasks = [(*each, folder / f"{_PEOPLE}{number:05}.jpg") for number, each in enumerate(heads)]
    tasks += [(path, None, folder / f"{number:05}.jpg") for number, path in enumerate(scenes)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        list(pool.map(_clear, tasks, chunksize=200))


def clear_again(backgrounds: Sequence[Path], finder: scralign.Aligner, folder: Path) -> None:
    """The teacher's detector misses small and turned faces, which would be the hardest negatives.

    What the finder sees in photos of things is a false alarm, and stays.
    """
    for path in backgrounds:
        if path.match(f"{_PEOPLE}*[0-9].jpg"):
            image = read_grey(path)
            if faces := [face for face in finder.find(image) if face.confidence > _SURE_FIT]:
                for face in faces:
                    paint_out(image, corners(face.points))
                cv2.imwrite(str(folder / path.name), image)
                continue
        (folder / path.name).hardlink_to(path)
