"""Measure training's memory on many faces, and on twelve-megapixel photos."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.report import Target, print_table, print_targets
from scralign_service.learning import Recipe, train
from scralign_service.learning.data import Dataset, read_dataset, write_synthetic_faces
from scralign_service.learning.errors import TrainingError

_LARGE = (4000, 3000)
_DRAWN_FACES = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=200_000, help="they take 130 kB of disk each")
    parser.add_argument("--large-photos", type=int, default=200)
    options = parser.parse_args()
    runs = [(options.faces // 10, False), (options.faces, False), (options.large_photos, True)]

    # A fresh process for each, since a peak never falls.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.starmap(_train, runs, chunksize=1)
    rows = [
        (count, "4000x3000" if large else "small", *result)
        for (count, large), result in zip(runs, results, strict=True)
    ]
    print_table(
        "Every step of `default`, on few samples", ("faces", "photos", "peak GB", "CPU s"), rows
    )
    print_targets([Target(f"GB for {options.faces:,} faces", results[1][0], "under", 4)])


def _train(count: int, large: bool) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        dataset = _repeated(Path(scratch), count, large)
        recipe = Recipe(settings={"samples": 20_000, "effort": (2000 / count) ** 0.5})
        # So few samples may not make a model that is worth keeping.
        with suppress(TrainingError):
            train(dataset, recipe, scratch=Path(scratch))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9, time.process_time()


def _repeated(folder: Path, count: int, large: bool) -> Dataset:
    """Hard links to a few files, each of which is decoded as a photo of its own."""
    write_synthetic_faces(folder, _DRAWN_FACES, seed=0)
    drawn = list(read_dataset(folder).samples)
    for index, sample in enumerate(drawn if large else []):
        image = sample.read_image()
        cv2.imwrite(str(sample.image), cv2.resize(image, _LARGE))
        points = (sample.points * np.divide(_LARGE, image.shape[1::-1])).astype(np.float32)
        drawn[index] = replace(sample, points=points, box=None, size=_LARGE)
    samples = []
    for index in range(count):
        sample, name = drawn[index % len(drawn)], f"copy-{index}"
        (link := sample.image.with_stem(name)).hardlink_to(sample.image)
        samples.append(
            replace(sample, image=link, points=sample.points.copy(), photo=name, source=name)
        )
    return Dataset(tuple(samples), 68)


if __name__ == "__main__":
    main()
