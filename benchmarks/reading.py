"""Measure the readers: memory and time as a data set grows, refusals, and finding odd shapes."""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.labelled_photos import WRITTEN_FORMATS, write_labels, write_photos
from benchmarks.options import make_parser
from benchmarks.report import Target, print_table, print_targets
from scralign._labels.annotation import Points, span_of
from scralign._labels.limits import MAX_TEXT_BYTES
from scralign_service.learning.data import check_dataset, read_dataset, write_synthetic_faces
from scralign_service.learning.data.outliers import find_outliers
from scralign_service.learning.errors import DataError
from scralign_service.learning.face_scheme import FACE_68

_MANY = 20_000


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--formats", nargs="+", choices=WRITTEN_FORMATS, default=["pts", "coco"])
    parser.add_argument("--faces", type=int, default=20_000, help="In the larger data sets.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        memory = _measure_growth(Path(scratch), options.formats, options.faces)
        refusal = _measure_refusals(Path(scratch))
    _measure_outliers([each.points for each in read_dataset(options.data / "faces/train").samples])
    print_targets([memory, refusal])


def _measure_growth(scratch: Path, formats: list[str], most: int) -> Target:
    """The number of faces and the size of a photo cost memory apart, so they are measured apart."""
    cases = [(kind, count, False) for kind in formats for count in (most // 10, most)]
    cases += [("pts", 20, True), ("pts", 200, True)]
    write_synthetic_faces(scratch / "drawn", 100, seed=0)
    rows = []
    # A fresh process for each step, since a peak never falls, and a child starts from its parent's.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for kind, count, is_large in cases:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                pool.apply(_write, (scratch / "drawn", Path(folder), kind, count, is_large))
                peak, seconds = pool.apply(_check, (Path(folder), count))
            rows.append((kind, count, "4000x3000" if is_large else "160x160", peak / 1e6, seconds))
    print_table("check_dataset, 68 points", ("format", "photos", "size", "peak MB", "CPU s"), rows)
    *small, (_, few, _, low, _), (_, more, _, high, _) = rows
    at_that_rate = high + max(high - low, 0) / (more - few) * (_MANY - more)
    bound = at_that_rate + max(row[3] for row in small)
    return Target(f"GB for {_MANY:,} large photos: both growths added", bound / 1e3, "under", 4)


def _write(drawn: Path, folder: Path, format: str, count: int, is_large: bool) -> None:
    write_labels(write_photos(drawn, folder, count, is_large=is_large), folder, format)


def _check(folder: Path, count: int) -> tuple[int, float]:
    began = time.process_time()
    if (faces := check_dataset(folder).report.faces) != count:
        raise RuntimeError(f"read {faces} of {count} faces")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024), time.process_time() - began


def _measure_refusals(scratch: Path) -> Target:
    entities = "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(9))
    files = {
        "entities.xml": f"<!DOCTYPE dataset [<!ENTITY e0 'ha'>{entities}]><dataset>&e9;</dataset>",
        "nested.xml": "<dataset>" + "<a>" * 10**6,
        "nested.json": '{"keypoints":' + "[" * 10**6,
        "million-points.pts": "10 20\n" * 10**6,
        "one-long-line.csv": "image,x0,y0,x1,y1,x2,y2\n" + "1," * 10**7,
        "too-large.json": "",
        "too-many-pixels.pgm": "P5 30000 30000 255 ",
    }
    rows = []
    for name, text in files.items():
        (folder := scratch / name).mkdir()
        (folder / name).write_text(text)
        if not text:
            os.truncate(folder / name, MAX_TEXT_BYTES + 1)
        began = time.perf_counter()
        try:
            cause = check_dataset(folder).report.refusal() or "NOT REFUSED"
        except DataError as error:
            cause = str(error)
        seconds = np.inf if cause == "NOT REFUSED" else time.perf_counter() - began
        rows.append((cause[:90], 1000 * seconds))
    print_table("Refusals", ("message", "ms"), rows)
    return Target("Slowest refusal, ms", max(row[1] for row in rows), "under", 1000)


def _measure_outliers(shapes: list[Points]) -> None:
    """One face in twenty is spoiled at a time."""
    rows = [("none", f"{len(list(find_outliers(shapes)))} of {len(shapes):,}")]
    spoiled = range(0, len(shapes), 20)
    for name, spoil in _faults(np.random.default_rng(0)):
        mixed = [spoil(shape) if row in spoiled else shape for row, shape in enumerate(shapes)]
        found = sum(row in spoiled for row, _, _ in find_outliers(mixed))
        rows.append((name, f"{found} of {len(spoiled)}"))
    print_table("Shapes unlike the rest, in faces/train", ("fault added", "reported"), rows)


def _faults(rng: np.random.Generator) -> Iterator[tuple[str, Callable[[Points], Points]]]:
    def swap(shape: Points, pair: list[int]) -> Points:
        swapped = shape.copy()
        swapped[pair] = shape[pair[::-1]]
        return swapped

    def move(shape: Points, share: float) -> Points:
        moved, angle = shape.copy(), rng.uniform(0, 2 * np.pi)
        moved[rng.integers(68)] += share * span_of(shape) * np.array([np.cos(angle), np.sin(angle)])
        return moved

    yield "left and right exchanged", lambda shape: shape[FACE_68.mirror_order(68)]
    yield "one eye's corners swapped", lambda shape: swap(shape, [36, 39])
    yield "any two points swapped", lambda shape: swap(shape, rng.permutation(68)[:2].tolist())
    yield "a point moved by 30% of the face", lambda shape: move(shape, 0.3)
    yield "a point moved by 15% of the face", lambda shape: move(shape, 0.15)


if __name__ == "__main__":
    main()
