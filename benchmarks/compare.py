"""Compare the paper's methods, our presets, dlib and FacemarkLBF, all trained on the same faces."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import scralign
from benchmarks.cache import training_cpu_seconds
from benchmarks.cases import Case, perturb_boxes
from benchmarks.faces import ALL_68, face_errors, load_test_sets
from benchmarks.methods.catalogue import METHOD_NAMES, load_method
from benchmarks.methods.dlib_trees import Dlib
from benchmarks.methods.method import Method
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.timing import microseconds, speed_ratio, time_rounds
from scralign_service.learning.face_scheme import FACE_49_POINTS
from scralign_service.learning.metrics import FAILURE_THRESHOLD, cumulative_curve

Column = tuple[str, int]  # a test set, and the number of points scored
Errors = dict[Column, NDArray[np.floating]]

_STOCK = "dlib (stock)"
_SUBSETS: tuple[Sequence[int], ...] = (FACE_49_POINTS, ALL_68)
_COLUMNS = [(test_set, len(points)) for points in _SUBSETS for test_set in ("common", "hard")]
# The paper does not say how far its random starts stray.
_START_SHIFT, _START_SCALE = 0.05, 1.1
_PAPER_SDM_NME = 3.22
_NME_TARGETS = {"fast": (3.60, 5.60), "default": (3.10, 4.80), "accurate": (3.00, 4.50)}
_SPEED_TARGETS = {"default": 5, "accurate": 2}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=METHOD_NAMES, default=METHOD_NAMES)
    parser.add_argument("--starts", type=int, default=20, help="random starts for each face")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--plot", type=Path, default=Path("build/error-curves.png"))
    options = parser.parse_args()

    methods = {name: load_method(name, options.data, options.cache) for name in options.only}
    test_sets = load_test_sets(options.data, options.limit)
    starts = {
        name: perturb_boxes(cases, options.starts, shift=_START_SHIFT, scale=_START_SCALE)
        for name, cases in test_sets.items()
    }
    counts = " and ".join(f"{len(cases)} {name}" for name, cases in test_sets.items())
    print(f"Kernels: {scralign.kernel_target()}; {counts} faces")

    supplied = {name: _measure(method, test_sets) for name, method in methods.items()}
    _print_errors("NME from the supplied boxes", supplied)
    random = {name: _measure(method, starts) for name, method in methods.items()}
    _print_errors(
        f"NME from {options.starts} random starts a face "
        f"(shifts to {_START_SHIFT:.0%}, scales 1/{_START_SCALE} to {_START_SCALE})",
        random,
    )
    speeds = _report_costs({**methods, _STOCK: Dlib()}, test_sets["common"], options.rounds)
    print_targets(_targets(methods, supplied, random, speeds))
    _plot({"supplied boxes": supplied, "random starts": random}, options.plot)
    print(f"\nCumulative error curves: {options.plot}")


def _measure(method: Method, test_sets: Mapping[str, Sequence[Case]]) -> Errors:
    errors = {}
    for name, cases in test_sets.items():
        predicted = method.predict(cases)
        for points in _SUBSETS:
            if not np.isnan(predicted[0, points]).any():
                errors[name, len(points)] = face_errors(predicted, cases, points)
    return errors


def _print_errors(title: str, results: Mapping[str, Errors]) -> None:
    header = ["method", *(f"{test_set}, {points}" for test_set, points in _COLUMNS)]
    rows = [
        (name, *(float(errors[key].mean()) if key in errors else None for key in _COLUMNS))
        for name, errors in results.items()
    ]
    print_table(title, header, rows)


def _report_costs(
    methods: Mapping[str, Method], cases: Sequence[Case], rounds: int
) -> dict[str, float]:
    """Print time and size, and return each method's speed over dlib's."""
    seconds = time_rounds({name: method.calls(cases) for name, method in methods.items()}, rounds)
    speeds = {name: speed_ratio(times, seconds[_STOCK]) for name, times in seconds.items()}
    rows: list[tuple[Cell, ...]] = []
    for name, method in methods.items():
        training = training_cpu_seconds(method.path)
        minutes = training and training / 60
        rows.append((name, microseconds(seconds[name]), speeds[name], method.megabytes, minutes))
    header = ("method", "us", "times dlib's speed", "MB", "training CPU minutes")
    print_table("Cost, on one thread and grey images", header, rows)
    if {"paper", "sdm"} <= methods.keys():
        ratio = speed_ratio(seconds["paper"], seconds["sdm"])
        print(f"\n`paper` is {ratio:.1f} times as fast as `sdm`; the paper reports 18.")
    return speeds


def _targets(
    methods: Mapping[str, Method],
    supplied: Mapping[str, Errors],
    random: Mapping[str, Errors],
    speeds: Mapping[str, float],
) -> list[Target]:
    targets = [
        Target(f"{name}: {test_set} NME", supplied[name][test_set, 68].mean(), "at most", bound)
        for name, bounds in _NME_TARGETS.items()
        if name in methods
        for test_set, bound in zip(("common", "hard"), bounds, strict=True)
    ]
    targets += [
        Target(f"{name}: times dlib's speed", speeds[name], "at least", bound)
        for name, bound in _SPEED_TARGETS.items()
        if name in methods
    ]
    if {"fast", "default"} <= methods.keys():
        ratio = speeds["fast"] / speeds["default"]
        targets.append(Target("fast: times default's speed", ratio, "at least", 2))
    if "default" in methods:
        targets.append(Target("default: MB", methods["default"].megabytes, "at most", 2))
    if "sdm" in methods:
        name = f"sdm: common NME from random starts, within 15% of {_PAPER_SDM_NME}"
        error = random["sdm"]["common", 49].mean()
        targets.append(Target(name, error, "at most", 1.15 * _PAPER_SDM_NME))
    return targets


def _plot(protocols: Mapping[str, Mapping[str, Errors]], path: Path) -> None:
    figure = Figure(figsize=(16, 8), layout="constrained")
    grid = figure.subplots(len(protocols), len(_COLUMNS), sharex=True, sharey=True)
    for row, (protocol, results) in zip(grid, protocols.items(), strict=True):
        for axes, column in zip(row, _COLUMNS, strict=True):
            for name, errors in results.items():
                if column in errors:
                    colour = f"C{METHOD_NAMES.index(name)}"
                    axes.plot(*cumulative_curve(errors[column]), color=colour, label=name)
            title = f"{column[0]}, {column[1]} points, {protocol}"
            axes.set(title=title, xlim=(0, FAILURE_THRESHOLD), ylim=(0, 1))
            axes.grid(alpha=0.3)
    grid[0][0].legend(loc="lower right")
    figure.supxlabel("NME, percent of the distance between the outer eye corners")
    figure.supylabel("Share of faces")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


if __name__ == "__main__":
    main()
