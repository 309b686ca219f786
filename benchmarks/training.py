"""Measure the time and peak memory of `scralign train`, and the error of what it trains."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cache import training_cpu_seconds
from benchmarks.faces import TRAIN, load_test_sets, mean_error
from benchmarks.methods.catalogue import estimate_dlib_seconds, load_method
from benchmarks.methods.ours import Ours
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets

_SCRALIGN = (sys.executable, "-c", "from scralign._cli import main; main()")
_RUNS = ("quick", "aligner", "default", "tenfold")
_MAX_GIGABYTES = 4
_NME_TARGETS = {"common": 2.92, "hard": 4.40}  # those of models/face68-300w.scrm


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    peak_gigabytes: float


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=_RUNS, default=_RUNS)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="passed to every run but aligner, such as effort=0.05 for a trial",
    )
    options = parser.parse_args()
    settings = [f"--set={setting}" for setting in options.set]

    with tempfile.TemporaryDirectory() as scratch:
        models = {run: Path(scratch, f"{run}.scrm") for run in options.only if run != "aligner"}
        # On Linux a child's peak memory starts from its parent's, so load the test images later.
        usages = {
            run: _train([*_arguments(run, options.data, Path(scratch)), *settings, "-o", str(path)])
            for run, path in models.items()
        }
        test_sets = load_test_sets(options.data, options.limit).values()
        errors = {
            run: [mean_error(Ours(path), cases) for cases in test_sets]
            for run, path in models.items()
            if run != "tenfold"
        }

    rows: list[tuple[Cell, ...]] = [
        (
            run,
            used.wall_seconds,
            used.cpu_seconds,
            used.peak_gigabytes,
            *errors.get(run, [None] * 2),
        )
        for run, used in usages.items()
    ]
    if rows:
        print_table(
            f"Training on {os.cpu_count()} cores: quick on AFW, default on all faces, "
            "and a short default run on ten times the faces",
            ("run", "wall s", "CPU s", "peak GB", "common NME", "hard NME"),
            rows,
        )
    targets = _targets(usages, errors)
    if "aligner" in options.only:
        targets += _against_dlib(options.data, options.cache, options.limit)
    print_targets(targets)


def _arguments(run: str, data: Path, scratch: Path) -> list[str]:
    if run == "quick":
        return [str(data / TRAIN / "afw"), "--preset=quick"]
    default = ["--preset=default", f"--backgrounds={data / 'backgrounds/train'}"]
    if run == "default":
        return [str(data / TRAIN), *default]
    copies = scratch / "tenfold"
    copies.mkdir()
    for index in range(10):
        (copies / str(index)).symlink_to((data / TRAIN).resolve())
    never_fails = scratch / "scheme.json"  # or training could refuse so short a run's model
    never_fails.write_text('{"failure_threshold": 100}')
    return [str(copies), *default, "--set=effort=0.05", f"--scheme={never_fails}"]


def _train(arguments: list[str]) -> Usage:
    started = time.perf_counter()
    with subprocess.Popen([*_SCRALIGN, "train", *arguments], stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"scralign train {' '.join(arguments)} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9)


def _targets(usages: dict[str, Usage], errors: dict[str, list[float]]) -> list[Target]:
    targets = []
    if quick := usages.get("quick"):
        targets += [
            Target("quick: seconds", quick.wall_seconds, "at most", 30),
            Target("quick: common NME", errors["quick"][0], "under", 4.8),
        ]
    if default := usages.get("default"):
        targets += [
            Target("default: minutes", default.wall_seconds / 60, "at most", 10),
            Target("default: GB", default.peak_gigabytes, "at most", _MAX_GIGABYTES),
        ]
    if tenfold := usages.get("tenfold"):
        targets.append(Target("tenfold: GB", tenfold.peak_gigabytes, "under", _MAX_GIGABYTES))
    return targets


def _against_dlib(data: Path, cache: Path, limit: int | None) -> list[Target]:
    """`default` with no detector, as it was timed when the cache trained it."""
    model = load_method("default", data, cache)
    seconds, in_full = training_cpu_seconds(model.path), training_cpu_seconds(cache / "dlib.dat")
    dlib_seconds = in_full or estimate_dlib_seconds(data)
    name = f"aligner: {seconds:,.0f} CPU seconds over dlib's {dlib_seconds:,.0f}"
    name += "" if in_full else ", estimated from a few trees"
    assert seconds
    return [Target(name, seconds / dlib_seconds, "at most", 0.15)] + [
        Target(f"aligner: {name} NME", mean_error(model, cases), "at most", _NME_TARGETS[name])
        for name, cases in load_test_sets(data, limit).items()
    ]


if __name__ == "__main__":
    main()
