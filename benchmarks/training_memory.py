"""Measure how memory grows as training reads more twelve-megapixel photos."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2

from benchmarks.report import Target, print_table, print_targets
from scralign_service.learning import Progress, Recipe, train
from scralign_service.learning.data import Dataset, Sample, read_dataset, write_synthetic_faces
from scralign_service.learning.schedule import READING

_WIDTH, _HEIGHT = 4000, 3000
_LARGE_DATA_SET = 20_000


class _LoadedError(Exception):
    """Stops the training once it has read its images."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", nargs=2, type=int, default=(50, 500), metavar="N")
    few, many = parser.parse_args().photos

    # A fresh process for each size, since a peak never falls.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (low, _), (high, _) = results = pool.map(_load, (few, many), chunksize=1)
    print_table(
        "Reading 4000x3000 JPEGs into crops and negatives for `default`",
        ("photos", "peak MB", "seconds"),
        [
            (count, peak / 1e6, took)
            for count, (peak, took) in zip((few, many), results, strict=True)
        ],
    )
    growth = (high - low) / (many - few)
    print(f"\nEach photo adds {growth / 1e3:.0f} kB.")
    # An upper bound: negatives stops growing at 768 photos, and crops at 1.5 GB.
    projected = (high + growth * (_LARGE_DATA_SET - many)) / 1e9
    print_targets([Target(f"GB for {_LARGE_DATA_SET:,} at that rate", projected, "under", 4)])


def _load(count: int) -> tuple[int, float]:
    """The peak in bytes, and the seconds taken."""

    def stop_when_loaded(progress: Progress) -> None:
        if progress.step != READING:
            raise _LoadedError

    with tempfile.TemporaryDirectory() as scratch, suppress(_LoadedError):
        dataset = _large_photos(Path(scratch), count)
        began = time.perf_counter()
        train(dataset, Recipe(), on_progress=stop_when_loaded)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024), time.perf_counter() - began


def _large_photos(folder: Path, count: int) -> Dataset:
    """Hard links to one file, each of which is decoded as a photo of its own."""
    write_synthetic_faces(folder, 1, seed=0)
    (small,) = read_dataset(folder).samples
    image = small.read_image()
    cv2.imwrite(str(large := folder / "large.jpg"), cv2.resize(image, (_WIDTH, _HEIGHT)))
    points = small.points * (_WIDTH / image.shape[1], _HEIGHT / image.shape[0])
    samples = []
    for name in map(str, range(count)):
        (link := folder / f"{name}.jpg").hardlink_to(large)
        samples.append(Sample(link, points.astype("float32"), None, name, name, (_WIDTH, _HEIGHT)))
    return Dataset(tuple(samples), len(points))


if __name__ == "__main__":
    main()
