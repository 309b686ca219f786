"""Measure `Aligner.find` beside dlib's HOG detector and MediaPipe, on one thread."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import dlib
import numpy as np

import scralign
from benchmarks.cases import Case, Image, load_cases
from benchmarks.faces import COMMON, face_errors, load_test_sets
from benchmarks.methods.dlib_trees import STOCK_MODEL
from benchmarks.methods.mediapipe_networks import DETECTOR, LANDMARKS, bind_network
from benchmarks.native.frames import write_frames
from benchmarks.native.toolchains import ROOT, build_runtime, link_program, run
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.staged_scenes import on_backgrounds
from benchmarks.timing import microseconds, speed_ratio, time_rounds
from scralign._aligner import BUNDLED_MODEL
from scralign._media.images import read_image
from scralign_service.learning.data import Box, list_images

_MIN_OVERLAP = 0.4

_AIMS = {"common": 99.5, "hard": 96}
_FRAMES = 40


class _Scene(NamedTuple):
    size: tuple[int, int]
    frames: int
    is_colour: bool
    min_size: int | None
    targets: dict[str, float]
    """Times each peer's speed."""


# MediaPipe shrinks any frame to 128 pixels, so an eighth of the
# width is the like-for-like search. dlib's detector starts at 80 pixels.
_SCENES = [
    _Scene((640, 480), _FRAMES, False, 80, {"dlib": 55, "MediaPipe": 6}),
    _Scene((640, 480), _FRAMES, True, 80, {"MediaPipe": 6}),
    _Scene((640, 480), _FRAMES, True, None, {}),
    _Scene((1920, 1080), 8, True, 240, {}),
    _Scene((1920, 1080), 8, True, None, {}),
]
# The commit of release 0.2.0.
_EARLIER = "e7dd55e"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", type=Path, help="instead of the bundled one")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--speed-only", action="store_true", help="leave out recall")
    options = parser.parse_args()
    aligner = scralign.Aligner(options.model)
    backgrounds = [
        read_image(path, grey=True) for path in list_images(options.data / "backgrounds/test")
    ]

    targets = []
    if not options.speed_only:
        targets += _measure_recall(aligner, load_test_sets(options.data, options.limit))
        false_faces = sum(len(aligner.find(image)) for image in backgrounds)
        print(f"\n{false_faces} false faces in {len(backgrounds)} backgrounds")
        targets.append(
            Target("false faces an image", false_faces / len(backgrounds), "at most", 1 / 20)
        )
    faces = load_cases(options.data / COMMON, _FRAMES)
    targets += _measure_speed(aligner, faces, backgrounds, options.rounds)
    large = on_backgrounds(faces[:4], backgrounds, (4000, 3000))
    print_targets(
        [*targets, _compare_releases(options.model or BUNDLED_MODEL, large, options.rounds)]
    )


def _overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    a, b = np.reshape(first, (2, 2)), np.reshape(second, (2, 2))
    shared = np.prod(np.maximum(np.minimum(a[1], b[1]) - np.maximum(a[0], b[0]), 0))
    return float(shared / (np.prod(a[1] - a[0]) + np.prod(b[1] - b[0]) - shared))


def _match(boxes: Iterable[Box], case: Case) -> int | None:
    overlaps = [_overlap(box, case.box) for box in boxes]
    return int(np.argmax(overlaps)) if overlaps and max(overlaps) >= _MIN_OVERLAP else None


def _measure_recall(aligner: scralign.Aligner, test_sets: dict[str, list[Case]]) -> list[Target]:
    hog = dlib.get_frontal_face_detector()
    rows: list[tuple[Cell, ...]] = []
    targets = []
    for name, cases in test_sets.items():
        found, own_points, by_dlib = [], [], 0
        for case in cases:
            faces = aligner.find(case.image)
            if (index := _match((face.box for face in faces), case)) is not None:
                found.append(case)
                own_points.append(faces[index].points)
            boxes = ((r.left(), r.top(), r.right(), r.bottom()) for r in hog(case.image))
            by_dlib += _match(boxes, case) is not None
        supplied_points = [aligner.align(case.image, case.box).points for case in found]
        own, supplied = (
            float(face_errors(np.stack(points), found).mean())
            for points in (own_points, supplied_points)
        )
        ours, theirs = 100 * len(found) / len(cases), 100 * by_dlib / len(cases)
        rows.append((name, ours, theirs, own, supplied))
        targets += [
            Target(f"{name}: % found, against dlib", ours, "at least", theirs),
            Target(f"{name}: % found, the aim", ours, "at least", _AIMS[name]),
            Target(f"{name}: NME, own boxes over supplied", own / supplied, "at most", 1.03),
        ]
    header = ("faces", "% found", "% by dlib", "NME from our boxes", "NME from supplied boxes")
    print_table(f"Found: the box overlaps the supplied one by {_MIN_OVERLAP} or more", header, rows)
    return targets


def _measure_speed(
    aligner: scralign.Aligner, faces: Sequence[Case], backgrounds: Sequence[Image], rounds: int
) -> list[Target]:
    hog, predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(STOCK_MODEL))
    detector, landmarks = bind_network(DETECTOR), bind_network(LANDMARKS)

    def by_dlib(frame: Image) -> object:
        return [predictor(frame, box) for box in hog(frame)]

    rows: list[tuple[Cell, ...]] = []
    targets = []
    for size, count, colour, min_size, bounds in _SCENES:
        frames = on_backgrounds(faces[:count], backgrounds, size)
        frames = [np.dstack([frame] * 3) for frame in frames] if colour else frames
        seconds = time_rounds(
            {
                "ours": [partial(aligner.find, frame, min_size) for frame in frames],
                "dlib": [partial(by_dlib, frame) for frame in frames[:: count // 4]],
                "MediaPipe": [lambda: (detector(), landmarks())] * count,
            },
            rounds,
        )
        name = f"{size[0]}x{size[1]} {'BGR' if colour else 'grey'}, min_size={min_size}"
        ratios = {
            peer: speed_ratio(seconds["ours"], seconds[peer]) for peer in ("dlib", "MediaPipe")
        }
        rows.append((name, *map(microseconds, seconds.values()), *ratios.values()))
        targets += [
            Target(f"{name}: times {peer}'s speed", ratios[peer], "at least", bound)
            for peer, bound in bounds.items()
        ]
    header = ("frame", "us", "dlib us", "MediaPipe us", "times dlib's speed", "times MediaPipe's")
    print_table("From a frame, with one face on a background photo, to landmarks", header, rows)
    return targets


def _compare_releases(model: Path, frames: Sequence[Image], rounds: int) -> Target:
    """Through C, beside the earlier release with its own model, built from the git history."""
    tree = ROOT / "build" / _EARLIER
    if not tree.exists():
        tree.parent.mkdir(exist_ok=True)
        run(
            "git",
            "archive",
            f"--prefix={_EARLIER}/",
            "-o",
            f"{tree}.tar",
            _EARLIER,
            "device_runtime",
            cwd=ROOT,
        )
        run("tar", "-xf", f"{tree}.tar", cwd=tree.parent)
    source = tree / "device_runtime"
    builds = {
        "0.2.0": (build_runtime(f"{_EARLIER}-build", source=source), next(source.rglob("*.scrm"))),
        "ours": (build_runtime("runtime"), model),
    }
    commands = [
        (link_program("c++", "align_faces.cpp", build), file) for build, file in builds.values()
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = write_frames(Path(folder, "frames"), [(frame, (0, 0, 0, 0)) for frame in frames])
        times = np.array(
            [
                [json.loads(run(*each, path, 2, "find", 64))["median_us"] for each in commands]
                for _ in range(rounds)
            ]
        )
    ratio = speed_ratio(times[:, 1], times[:, 0])
    print_table(
        "12 megapixels, grey, from 64 px: ms", list(builds), [(np.median(times, 0) / 1e3).tolist()]
    )
    return Target("12 megapixels: times 0.2.0's speed", ratio, "at least", 1.5)


if __name__ == "__main__":
    main()
