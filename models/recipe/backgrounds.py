"""Photos with no upright face in them, for the detector to reject."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from models.recipe import teacher
from models.recipe.sources import HEADS, Photo

# One whole head in this many is kept too, upside down: a face's parts, but no face.
_UPSIDE_DOWN = 3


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
    for left, top, right, bottom in np.maximum(boxes, 0).astype(int):
        if (region := image[top:bottom, left:right]).size:
            region[:] = region.mean()
    cv2.imwrite(str(output), image)


def write_backgrounds(photos: Sequence[Photo], scenes: Sequence[Path], folder: Path) -> None:
    """Whole heads' photos give hair, hands, bodies and rooms. Packets and shirts show faces too."""
    heads = [
        (photo.path, photo) for photo in photos if photo.source == HEADS and not photo.held_out
    ]
    sources = [*heads, *((path, None) for path in scenes)]
    tasks = [(*source, folder / f"{number:05}.jpg") for number, source in enumerate(sources)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        list(pool.map(_clear, tasks, chunksize=200))
