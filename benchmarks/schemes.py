"""Measure on schemes other than the 68 points: fly wings, and time against the number of points."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cache import cached
from benchmarks.cases import Case, Points, bounds, load_cases, perturb_boxes, to_cases
from benchmarks.faces import COMMON, TRAIN
from benchmarks.methods.dlib_trees import Dlib, train_dlib
from benchmarks.methods.ours import Ours, file_name, train_ours
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.timing import microseconds, time_rounds
from scralign_service.learning import Recipe
from scralign_service.learning.data import Dataset, read_dataset
from scralign_service.learning.metrics import normalised_errors
from scralign_service.learning.presets import PRESETS, PresetName
from scralign_service.learning.scheme import Scheme

_FOLDS = 5
_TEST_STARTS = 10
_perturb = partial(perturb_boxes, shift=0.05, scale=1.1)
# dlib trains on boxes perturbed like the test's. Its settings are the best of eight tried on a
# split of the first fold's training wings, where its defaults erred nearly three times as much.
_DLIB_STARTS = 40
_DLIB_SETTINGS = {
    "cascade_depth": 40,
    "num_trees_per_cascade_level": 250,
    "tree_depth": 2,
    "oversampling_amount": 5,
    "nu": 0.05,
    "feature_pool_size": 2000,
    "lambda_param": 0.05,
    "feature_pool_region_padding": 0.1,
}

_POINT_COUNTS = (3, 12, 30, 68, 150, 300, 500)
_TIMING_EFFORT = 0.02  # weights do not change the time, so they need not be good
_TIMING_ROUNDS = 9


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", choices=("wings", "points"))
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--counts", type=int, nargs="+", default=_POINT_COUNTS, metavar="POINTS")
    options = parser.parse_args()
    if options.only != "points":
        _report_wings(options.data / "wings", options.preset, options.cache, options.limit)
    if options.only != "wings":
        _report_point_counts(options.data, options.preset, options.counts, options.limit)


def _report_wings(folder: Path, preset: PresetName, cache: Path, limit: int | None) -> None:
    dataset = read_dataset(folder)
    samples = [replace(sample, box=bounds(sample.points)) for sample in dataset.samples]
    folds = np.random.default_rng(0).permutation(len(samples)) % _FOLDS
    predicted: defaultdict[str, list[Points]] = defaultdict(list)
    truths: list[Points] = []
    for fold in range(_FOLDS):
        kept = tuple(samples[index] for index in np.flatnonzero(folds != fold))
        held_out = [samples[index] for index in np.flatnonzero(folds == fold)]
        training = to_cases(kept)
        tests = _perturb(to_cases(held_out, limit), _TEST_STARTS, seed=fold)
        recipe = Recipe(preset=preset, seed=0)
        write_ours = partial(train_ours, replace(dataset, samples=kept), recipe, [])
        write_dlib = partial(
            train_dlib, _perturb(training, _DLIB_STARTS, seed=_FOLDS + fold), _DLIB_SETTINGS
        )
        ours = Ours(cached(cache / file_name(f"wings-{preset}-{fold}", recipe), write_ours))
        peer = Dlib(cached(cache / f"wings-dlib-{fold}.dat", write_dlib))
        predicted[preset].append(ours.predict(tests))
        predicted["dlib"].append(peer.predict(tests))
        predicted["mean shape"].append(_place_mean_shape(training, tests))
        truths += [case.points for case in tests]

    truth = np.stack(truths)
    means = {}
    rows: list[tuple[Cell, ...]] = []
    for name, parts in predicted.items():
        points = np.concatenate(parts)
        errors = normalised_errors(points, truth, None)
        means[name] = float(errors.mean())
        pixels = float(np.linalg.norm(points - truth, axis=2).mean())
        rows.append((name, f"{means[name]:.3f}", f"{np.median(errors):.3f}", pixels))
    print_table(
        f"{len(truth) // _TEST_STARTS} wings in {_FOLDS} folds, {_TEST_STARTS} perturbed boxes "
        "each; NME is in percent of the diagonal of the points' bounding box",
        ("method", "NME", "median NME", "pixels"),
        rows,
    )
    print_targets([Target("wings: NME, below dlib's", means[preset], "under", means["dlib"])])


def _place_mean_shape(training: Sequence[Case], tests: Sequence[Case]) -> Points:
    mean = np.mean([(case.points - case.centre) / case.size for case in training], axis=0)
    return np.array([mean * case.size + case.centre for case in tests], np.float32)


def _report_point_counts(
    data: Path, preset: PresetName, counts: Sequence[int], limit: int | None
) -> None:
    faces = read_dataset(data / TRAIN / "afw")
    cases = load_cases(data / COMMON, limit)
    never_fails = Scheme(failure_threshold=100)  # or training would refuse so poor a model
    recipe = Recipe(preset=preset, seed=0, settings={"effort": _TIMING_EFFORT}, scheme=never_fails)
    with tempfile.TemporaryDirectory() as scratch:
        models = {}
        for count in counts:
            write = partial(train_ours, _with_point_count(faces, count), recipe, [])
            models[str(count)] = Ours(cached(Path(scratch, f"{count}-points.scrm"), write))
        calls = {name: model.calls(cases) for name, model in models.items()}
        seconds = time_rounds(calls, _TIMING_ROUNDS)
        print_table(
            f"Time against the number of points, preset {preset}",
            ("points", "us", "MB"),
            [
                (name, microseconds(seconds[name]), model.megabytes)
                for name, model in models.items()
            ],
        )


def _with_point_count(dataset: Dataset, count: int) -> Dataset:
    """Points spaced evenly along the line that joins the data set's, in their order."""
    positions = np.linspace(0, dataset.point_count - 1, count)
    weights = np.maximum(0, 1 - np.abs(positions[:, None] - np.arange(dataset.point_count)))
    samples = tuple(
        replace(sample, points=(weights @ sample.points).astype(np.float32))
        for sample in dataset.samples
    )
    return replace(dataset, samples=samples, point_count=count)


if __name__ == "__main__":
    main()
