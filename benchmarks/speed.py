"""Time `Aligner.align` from Python beside dlib's stock 68-point predictor, on one thread."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import scralign
from benchmarks.cases import Case, load_cases, place
from benchmarks.faces import COMMON, mean_error
from benchmarks.methods.catalogue import load_method
from benchmarks.methods.dlib_trees import Dlib
from benchmarks.methods.method import Method
from benchmarks.methods.ours import Ours
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.timing import Call, microseconds, speed_ratio, time_rounds

_STOCK, _LBF = "dlib (stock)", "lbf-fast"
_LARGE_FRAMES = 24  # together too many for the processor's cache, as from a camera
_LOAD_ROUNDS = 5


@dataclass(frozen=True)
class Scene:
    name: str
    cases: list[Case]
    times_dlib: float | None
    """The target."""
    is_nv12: bool = False

    def calls(self, method: Method) -> list[Call]:
        if not (self.is_nv12 and isinstance(method, Ours)):
            return method.calls(self.cases)
        with_chroma = (
            np.pad(case.image, ((0, len(case.image) // 2), (0, 0))) for case in self.cases
        )
        return [
            partial(method.aligner.align, frame, case.box, format="nv12")
            for frame, case in zip(with_chroma, self.cases, strict=True)
        ]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--model", type=Path, action="append", help="instead of the bundled one; may be repeated"
    )
    parser.add_argument(
        "--all", action="store_true", help="also the fast preset and LBF, which are trained once"
    )
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()

    ours = {str(path or "bundled"): Ours(path) for path in options.model or [None]}
    trained = {
        name: load_method(name, options.data, options.cache)
        for name in ("fast", _LBF)
        if options.all
    }
    methods: dict[str, Method] = {**ours, **trained, _STOCK: Dlib()}
    print(f"Kernels: {scralign.kernel_target()}; CPU time, median of {options.rounds} rounds")

    rows: list[tuple[Cell, ...]] = []
    targets = []
    for scene in _scenes(options.data / COMMON, options.limit):
        is_grey = scene.name == "grey"
        calls = {
            name: scene.calls(each) for name, each in methods.items() if name != _LBF or is_grey
        }
        seconds = time_rounds(calls, options.rounds)
        stock = seconds.pop(_STOCK)
        for name, times in seconds.items():
            ratio, error = speed_ratio(times, stock), mean_error(methods[name], scene.cases)
            rows.append((scene.name, name, microseconds(times), microseconds(stock), ratio, error))
            if name in ours and (bound := scene.times_dlib):
                targets.append(
                    Target(f"{name}, {scene.name}: times dlib's speed", ratio, "at least", bound)
                )
            if is_grey and name in ours:
                targets.append(Target(f"{name}: NME", error, "at most", 3.9))
    print_table("One face", ("input", "model", "us", "dlib us", "times dlib's speed", "NME"), rows)
    print_targets(targets + _measure_files({**ours, _STOCK: methods[_STOCK]}))


def _scenes(folder: Path, limit: int | None) -> Iterator[Scene]:
    colour, grey = load_cases(folder, limit, grey=False), load_cases(folder, limit)
    yield Scene("grey", grey, 25)
    yield Scene("BGR", colour, 20)
    yield Scene("60 px face, BGR", [_with_face_size(case, 60, (160, 120)) for case in colour], None)
    for frame in ((1400, 1400), (3840, 2160)):
        name = f"700 px face, {frame[0]}x{frame[1]}"
        in_colour, in_grey = (
            (_with_face_size(case, 700, frame) for case in cases[:_LARGE_FRAMES])
            for cases in (colour, grey)
        )
        yield Scene(f"{name} BGRA", list(map(_with_alpha, in_colour)), 5)
        yield Scene(f"{name} NV12", list(in_grey), 5, is_nv12=True)


def _with_face_size(case: Case, pixels: int, frame: tuple[int, int]) -> Case:
    return place(case, frame, scale=pixels / case.size.mean())


def _with_alpha(case: Case) -> Case:
    return replace(case, image=np.asarray(cv2.cvtColor(case.image, cv2.COLOR_BGR2BGRA), np.uint8))


def _measure_files(methods: Mapping[str, Method]) -> list[Target]:
    loads = {
        name: [partial(Dlib if name == _STOCK else scralign.Aligner, method.path)]
        for name, method in methods.items()
    }
    seconds = time_rounds(loads, _LOAD_ROUNDS)
    files = [
        (name, each.megabytes, microseconds(seconds[name]) / 1e3) for name, each in methods.items()
    ]
    print_table("Model files", ("model", "MB", "load ms"), files)
    return [
        Target(f"{name}: {figure}", measured, "at most", bound)
        for name, megabytes, load_ms in files
        if name != _STOCK
        for figure, measured, bound in (("MB", megabytes, 1), ("load ms", load_ms, 5))
    ]


if __name__ == "__main__":
    main()
