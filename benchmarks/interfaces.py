"""Time `align` from Python, C and Swift beside dlib; on two threads; and step by step."""

import json
import statistics
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import scralign
from benchmarks.cases import Case, load_cases
from benchmarks.faces import COMMON
from benchmarks.methods.dlib_trees import Dlib
from benchmarks.methods.ours import Ours
from benchmarks.native.frames import write_frames
from benchmarks.native.toolchains import ROOT, build_runtime, link_program, run
from benchmarks.options import make_parser
from benchmarks.report import Target, print_table, print_targets
from benchmarks.timing import Call
from scralign._aligner import BUNDLED_MODEL

Figures = dict[str, float]
_SWIFT_PACKAGE = ("-c", "release", "--package-path", ROOT / "benchmarks/swift")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    cases = load_cases(options.data / COMMON, options.limit, grey=False)
    runtime = build_runtime("runtime")
    with tempfile.TemporaryDirectory() as folder:
        frames = write_frames(Path(folder, "frames"), [(case.image, case.box) for case in cases])
        targets = _measure_languages(cases, frames, runtime, options.rounds)
        targets += _measure_steps(frames, runtime)
    targets += _measure_threads(cases, options.rounds)
    _measure_command_line(options.data / COMMON)
    print_targets(targets)


def build_swift_program() -> Path:
    run("swift", "build", *_SWIFT_PACKAGE)
    return Path(run("swift", "build", *_SWIFT_PACKAGE, "--show-bin-path").strip(), "time-align")


def _elapsed_us(call: Call) -> float:
    began = time.perf_counter()
    call()
    return (time.perf_counter() - began) * 1e6


def _median_call(calls: Iterable[Call]) -> Figures:
    return {"median_us": statistics.median(map(_elapsed_us, calls))}


def _python(ours: Ours, cases: Sequence[Case]) -> Figures:
    calls = ours.calls(cases) * 3
    ours.aligner.take_timings()
    times = list(map(_elapsed_us, calls))
    binding_us = (sum(times) - ours.aligner.take_timings().total_ns / 1e3) / len(calls)
    return {"median_us": statistics.median(times), "binding_us": binding_us}


def _measure_languages(
    cases: Sequence[Case], frames: Path, runtime: Path, rounds: int
) -> list[Target]:
    in_c = link_program("c++", "align_faces.cpp", runtime)
    in_swift = build_swift_program()
    contenders: dict[str, Callable[[], Figures]] = {
        "C": lambda: json.loads(run(in_c, BUNDLED_MODEL, frames, 3)),
        "Python": partial(_python, Ours(), cases),
        "Swift": lambda: json.loads(run(in_swift, frames, 3)),
        "dlib": partial(_median_call, Dlib().calls(cases)),
    }
    results = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]

    def median(name: str, figure: str) -> float:
        return statistics.median(result[name].get(figure, 0.0) for result in results)

    peer_us = median("dlib", "median_us")
    rows = [
        (name, median(name, "median_us"), median(name, "binding_us"))
        for name in ("C", "Python", "Swift")
    ]
    print_table(
        f"The median call on a BGR face, by the wall clock; dlib takes {peer_us:.0f} us",
        ("from", "us", "of which the binding", "times dlib's speed"),
        [(*row, peer_us / row[1]) for row in rows],
    )
    speeds = [
        Target(f"{name}: times dlib's speed", peer_us / us, "at least", 10) for name, us, _ in rows
    ]
    return speeds + [
        Target(f"{name}: us in the binding", us, "under", 3) for name, _, us in rows[1:]
    ]


def _measure_steps(frames: Path, runtime: Path) -> list[Target]:
    lines = run(link_program("c++", "breakdown.cpp", runtime), BUNDLED_MODEL, frames).splitlines()
    steps = {step: float(us) for step, us in (line.split("\t") for line in lines)}
    print_table("Where a BGR face's time goes", ("", "us"), steps.items())
    share = 100 * steps["Record telemetry"] / steps["The whole cascade"]
    return [Target("% of the time spent on telemetry", share, "under", 1)]


def _measure_threads(cases: Sequence[Case], rounds: int) -> list[Target]:
    aligner = scralign.Aligner()
    images, boxes = [case.image for case in cases], [case.box for case in cases]
    calls: dict[str, Callable[..., object]] = {
        "align_many": partial(aligner.align_many, images, boxes),
        "find_many": partial(aligner.find_many, images),
    }
    rows = []
    for name, call in calls.items():
        times = [[_elapsed_us(partial(call, threads=n)) for n in (1, 2)] for _ in range(3 * rounds)]
        one, two = map(float, np.median(times, 0) / len(cases))
        rows.append((name, one, two, one / two))
    print_table(f"{len(cases)} images in one call, us each", ("", "1 thread", "2", "gain"), rows)
    return [
        Target(f"{name}: gain from 2 threads", gain, "at least", 1.8) for name, *_, gain in rows
    ]


def _measure_command_line(folder: Path) -> None:
    command = (Path(sysconfig.get_path("scripts"), "scralign"), "align", "--json")
    photos = list(folder.rglob("*.jpg"))
    rows = [
        (count, min(_elapsed_us(partial(run, *command, path)) for _ in range(3)) / 1e3)
        for count, path in ((1, photos[0]), (len(photos), folder))
    ]
    print_table("scralign align, from start to exit", ("photos", "ms"), rows)


if __name__ == "__main__":
    main()
