"""Time `Aligner.align` from Python beside dlib's stock 68-point predictor, on one thread."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import scralign
from benchmarks.cases import Case, load_cases, place
from benchmarks.faces import COMMON, mean_error
from benchmarks.methods.dlib_trees import Dlib
from benchmarks.methods.method import Method
from benchmarks.methods.ours import Ours
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.timing import microseconds, speed_ratio, time_rounds

_STOCK = "dlib (stock)"
_FRAMES_4K = 12  # 33 MB each: together too many for the processor's cache, as from a camera
_LOAD_ROUNDS = 5


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--model", type=Path, action="append", help="instead of the bundled one; may be repeated"
    )
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()

    ours = {str(path or "bundled"): Ours(path) for path in options.model or [None]}
    methods: dict[str, Method] = {**ours, _STOCK: Dlib()}
    print(f"Kernels: {scralign.kernel_target()}; CPU time, median of {options.rounds} rounds")

    targets = []
    rows: list[tuple[Cell, ...]] = []
    for scene, cases, has_targets in _scenes(options.data / COMMON, options.limit):
        calls = {name: method.calls(cases) for name, method in methods.items()}
        seconds = time_rounds(calls, options.rounds)
        for name, method in ours.items():
            ratio, error = speed_ratio(seconds[name], seconds[_STOCK]), mean_error(method, cases)
            times = microseconds(seconds[name]), microseconds(seconds[_STOCK])
            rows.append((scene, len(cases), name, *times, ratio, error))
            if has_targets:
                targets += [
                    Target(f"{name}, {scene}: times dlib's speed", ratio, "at least", 5),
                    Target(f"{name}, {scene}: NME", error, "at most", 3.45),
                ]
    header = ("input", "faces", "model", "us", "dlib us", "times dlib's speed", "NME")
    print_table("One face", header, rows)

    load_ms = _load_milliseconds(methods)
    files = [(name, method.megabytes, load_ms[name]) for name, method in methods.items()]
    print_table("Model files", ("model", "MB", "load ms"), files)
    for name, method in ours.items():
        targets += [
            Target(f"{name}: MB", method.megabytes, "at most", 2),
            Target(f"{name}: load ms", load_ms[name], "at most", 5),
        ]
    print_targets(targets)


def _scenes(folder: Path, limit: int | None) -> Iterator[tuple[str, list[Case], bool]]:
    """Each scene's name and cases, and whether the targets apply to it."""
    colour = load_cases(folder, limit, grey=False)
    yield "grey", load_cases(folder, limit), True
    yield "BGR", colour, True
    yield "60 px face, BGR", [_with_face_size(case, 60, (160, 120)) for case in colour], False
    large = (_with_face_size(case, 700, (3840, 2160)) for case in colour[:_FRAMES_4K])
    yield "700 px face, 4K BGRA", [_with_alpha(case) for case in large], False


def _with_face_size(case: Case, pixels: int, frame: tuple[int, int]) -> Case:
    return place(case, frame, scale=pixels / case.size.mean())


def _with_alpha(case: Case) -> Case:
    return replace(case, image=np.asarray(cv2.cvtColor(case.image, cv2.COLOR_BGR2BGRA), np.uint8))


def _load_milliseconds(methods: Mapping[str, Method]) -> dict[str, float]:
    loads = {
        name: [partial(Dlib if name == _STOCK else scralign.Aligner, method.path)]
        for name, method in methods.items()
    }
    seconds = time_rounds(loads, _LOAD_ROUNDS)
    return {name: microseconds(times) / 1e3 for name, times in seconds.items()}


if __name__ == "__main__":
    main()
