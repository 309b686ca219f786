"""Measure what a few labels give: finding and aligning wings, and fine-tuning on 300-W's faces."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import scralign
from benchmarks.faces import COMMON, TRAIN
from benchmarks.options import make_parser
from benchmarks.report import Target, print_table, print_targets
from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning import Recipe, evaluate, train
from scralign_service.learning.data import Dataset, read_dataset
from scralign_service.learning.detector.checking import count_detections
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.faces import Faces

# Settings were chosen on the splits of seed 1.
_SEED = 2
_FEW_FACES = 100


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", choices=("wings", "faces"))
    parser.add_argument("--start", type=Path, default=BUNDLED_MODEL, help="the model to fine-tune")
    options = parser.parse_args()
    targets = []
    if options.only != "faces":
        targets += _wings(read_dataset(options.data / "wings"))
    if options.only != "wings":
        common = read_dataset(options.data / COMMON)
        common = replace(common, samples=common.samples[: options.limit])
        targets += _faces(read_dataset(options.data / TRAIN), common, options.start.read_bytes())
    print_targets(targets)


def _split(dataset: Dataset, count: int) -> tuple[Dataset, Dataset]:
    order = np.random.default_rng(_SEED).permutation(len(dataset.samples))
    first, rest = (
        replace(dataset, samples=tuple(dataset.samples[row] for row in sorted(rows)))
        for rows in np.split(order, [count])
    )
    return first, rest


def _timed(dataset: Dataset, recipe: Recipe, **options: Any) -> tuple[scralign.Aligner, float]:
    began = time.process_time()
    model = train(dataset, recipe, **options).model
    return scralign.Aligner(model), time.process_time() - began


def _error(aligner: scralign.Aligner, dataset: Dataset) -> float:
    return float(evaluate(aligner, dataset).errors.mean())


def _wings(wings: Dataset) -> list[Target]:
    rows = []
    for count in (10, 20):
        labelled, others = _split(wings, count)
        aligner, seconds = _timed(labelled, Recipe())
        seen = count_detections(aligner, Faces.of(others), Step())
        rows.append((count, seen.photos, seen.found, seen.extra, _error(aligner, others), seconds))
    print_table(
        "Wings, with default settings and no backgrounds; NME is in percent of the diagonal",
        ("labelled", "other photos", "found", "phantoms", "NME", "CPU seconds"),
        rows,
    )
    _, photos, found, extra, _, _ = rows[1]
    return [
        Target("Wings missed or imagined, from 20 labels", photos - found + extra, "at most", 0),
        Target("Wings' NME, from 10 labels", rows[0][4], "at most", 1),
    ]


def _faces(faces: Dataset, common: Dataset, start: bytes) -> list[Target]:
    few, _ = _split(faces, _FEW_FACES)
    # A detector would change no point, only the time.
    alone, alone_seconds = _timed(few, Recipe(settings={"detector": False}))
    tuned, seconds = _timed(few, Recipe(), start_from=start)
    on_all, all_seconds = _timed(faces, Recipe(), start_from=start)
    before, scratch, after, best = (
        _error(each, common) for each in (scralign.Aligner(start), alone, tuned, on_all)
    )
    print_table(
        f"Fine-tuning, scored on {len(common.samples)} common faces",
        ("model", "faces", "NME", "CPU seconds"),
        [
            ("starting model", 0, before, None),
            ("from nothing, with no detector", _FEW_FACES, scratch, alone_seconds),
            ("fine-tuned", _FEW_FACES, after, seconds),
            ("fine-tuned", len(faces.samples), best, all_seconds),
        ],
    )
    return [
        Target("CPU seconds to fine-tune", seconds, "under", 120),
        Target("NME, fine-tuned over the starting model", after / before, "at most", 0.9),
        Target("NME, fine-tuned over training from nothing", after / scratch, "at most", 0.9),
    ]


if __name__ == "__main__":
    main()
