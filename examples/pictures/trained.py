"""The models that two of the guides train."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

import scralign
from examples.pictures.layout import captioned, resized, save_tiles
from examples.samples.writing import SAMPLES
from scralign._aligner import BUNDLED_MODEL
from scralign._media.drawing import GREEN, draw_points
from scralign_service.learning import Recipe, train
from scralign_service.learning.data import read_dataset

# Half of what the guides' commands spend, to keep the redrawing short.
_SETTINGS = {"effort": 0.5}


@contextmanager
def _samples(*names: str) -> Iterator[list[Path]]:
    with TemporaryDirectory() as folder:
        for name in names:
            SAMPLES[name](Path(folder, name))
        yield [Path(folder, name) for name in names]


def draw_own_object(path: Path) -> None:
    with _samples("fish", "new-fish") as (labelled, new):
        trained = train(read_dataset(labelled), Recipe(preset="fast", settings=_SETTINGS))
        aligner, tiles = scralign.Aligner(trained.model), []
        for photo in sorted(new.iterdir()):
            image = scralign.read_image(photo)
            for fish in aligner.find(image):
                for x, y in fish.points.round().astype(int):
                    cv2.circle(image, (x, y), 5, (0, 0, 0), cv2.FILLED, cv2.LINE_AA)
                    cv2.circle(image, (x, y), 4, GREEN, cv2.FILLED, cv2.LINE_AA)
            tiles.append(captioned(image, photo.name))
    save_tiles(path, tiles)


def draw_footage(path: Path) -> None:
    start = BUNDLED_MODEL.read_bytes()
    with _samples("corrected", "held-out") as (corrected, held_out):
        tuned = train(read_dataset(corrected), Recipe(settings=_SETTINGS), start_from=start).model
        rows = []
        for name, model in (("bundled", start), ("fine-tuned", tuned)):
            aligner, row = scralign.Aligner(model), []
            for sample in read_dataset(held_out).samples[:3]:
                image = sample.read_image()
                points = aligner.align(image, sample.start_box).points
                large = resized(image[..., [1, 1, 1]] // 2 + 60, 320)  # grey, so that green shows
                points[:] = (points + 0.5) * len(large) / len(image) - 0.5
                draw_points(large, points, GREEN)
                row.append(captioned(large[40:-20, 30:-30], name))
            rows.append(row)
    save_tiles(path, *rows)
