"""Time each feature from each language, on one face in a small frame and on 32 faces in 4K.

Figures are CPU us for a BGR frame. `align` includes the pose and the other outputs.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import scralign
from benchmarks.cases import Case, Image, load_cases, place
from benchmarks.faces import COMMON
from benchmarks.interfaces import Figures, build_swift_program
from benchmarks.native.frames import write_frames
from benchmarks.native.toolchains import ROOT, build_runtime, link_program, run
from benchmarks.options import make_parser
from benchmarks.report import print_table
from benchmarks.timing import microseconds, time_rounds
from scralign._aligner import BUNDLED_MODEL

# The frame's size, its columns and rows of faces, and the calls in a round.
_SCENES = {
    "1 face in 320x240": ((320, 240), (1, 1), 400),
    "32 faces in 4K": ((3840, 2160), (8, 4), 20),
}
_FEATURES = ("align", "find", "track", "crop")
_LANGUAGES = ("C", "Python", "Swift", "JavaScript")
_CROP_SIDE = 112


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=_LANGUAGES, default=_LANGUAGES)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    cases = load_cases(options.data / COMMON, 32, grey=False)
    programs = {name: _program(name) for name in options.only if name != "Python"}
    for scene, (size, grid, calls) in _SCENES.items():
        frames = _film(group_photo(cases, size, grid))
        with tempfile.TemporaryDirectory() as folder:
            file = write_frames(Path(folder, "frames"), [(frame, (0,) * 4) for frame in frames])
            rounds = [
                {
                    name: json.loads(run(*programs[name], file, calls))
                    if name in programs
                    else _python(frames, calls)
                    for name in options.only
                }
                for _ in range(options.rounds)
            ]
        medians = {
            name: {key: float(np.median([each[name][key] for each in rounds])) for key in figures}
            for name, figures in rounds[0].items()
        }
        rows = [
            (name, *(figures[feature] for feature in _FEATURES), int(figures["tracked"]))
            for name, figures in medians.items()
        ]
        print_table(scene, ("from", *_FEATURES, "faces tracked"), rows)
        if python := medians.get("Python"):
            ratio = python["crop"] / python["warpAffine"]
            print(f"\ncrop takes {ratio:.1f} times as long as cv2.warpAffine, which may alias.")


def _program(language: str) -> list[object]:
    if language == "Swift":
        return [build_swift_program(), "--features"]
    if language == "JavaScript":
        return ["node", ROOT / "benchmarks/native/time_features.mjs", BUNDLED_MODEL]
    return [link_program("c++", "time_features.cpp", build_runtime("runtime")), BUNDLED_MODEL]


def group_photo(cases: Sequence[Case], size: tuple[int, int], grid: tuple[int, int]) -> Image:
    """A grid of faces, each two fifths as wide as its cell."""
    (width, height), (columns, rows) = size, grid
    cell = width // columns, height // rows
    cells = [
        place(case, cell, scale=0.4 * cell[0] / case.size.mean()).image
        for case in cases[: columns * rows]
    ]
    return np.vstack([np.hstack(cells[row::rows]) for row in range(rows)])


def _film(photo: Image) -> list[Image]:
    return [np.roll(photo, shift, (0, 1)) for shift in ((0, 0), (0, 2), (2, 2), (2, 0))]


def _python(frames: Sequence[Image], calls: int) -> Figures:
    aligner = scralign.Aligner()
    tracker, faces = scralign.Tracker(aligner), aligner.find(frames[0])
    matrices = list(map(_crop_matrix, faces))
    features: dict[str, Callable[[Image, float], object]] = {
        "align": lambda frame, _: [aligner.align(frame, face.box) for face in faces],
        "find": lambda frame, _: aligner.find(frame),
        "track": tracker.update,
        "crop": lambda frame, _: [scralign.crop(frame, face, _CROP_SIDE) for face in faces],
        "warpAffine": lambda frame, _: [
            cv2.warpAffine(frame, matrix, (_CROP_SIDE, _CROP_SIDE)) for matrix in matrices
        ],
    }
    cv2.setNumThreads(1)
    figures = {}
    for name, feature in features.items():
        batch = [partial(feature, frames[call % len(frames)], call / 30) for call in range(calls)]
        figures[name] = microseconds(time_rounds({name: batch}, 1)[name])
    return figures | {"tracked": len(tracker.update(frames[0], 0))}


def _crop_matrix(face: scralign.Face) -> np.ndarray:
    anchors = face._scheme.crop_templates["arcface"]
    given = np.array([face.points[points].mean(0) for points, _, _ in anchors])
    wanted = _CROP_SIDE * np.array([place for _, *place in anchors])
    return cv2.estimateAffinePartial2D(given, wanted, method=cv2.LMEDS)[0]


if __name__ == "__main__":
    main()
