"""Measure `Aligner.find` beside dlib's HOG detector and MediaPipe, on one thread."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import cv2
import dlib
import numpy as np

import scralign
from benchmarks.cases import Case, Image, load_cases, place
from benchmarks.faces import COMMON, face_errors, load_test_sets
from benchmarks.methods.dlib_trees import STOCK_MODEL
from benchmarks.methods.mediapipe_networks import DETECTOR, LANDMARKS, bind_network
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from benchmarks.timing import microseconds, speed_ratio, time_rounds
from scralign._media.images import read_image
from scralign_service.learning.data import Box, list_images

_MIN_OVERLAP = 0.4

_AIMS = {"common": 99.5, "hard": 96}
_FRAMES = 40
# Size, frames, colour and min_size. MediaPipe shrinks any frame to 128 pixels, so an eighth of the
# width is the like-for-like search. dlib's detector starts at 80 pixels.
_SCENES = [
    ((640, 480), _FRAMES, False, 80),
    ((640, 480), _FRAMES, True, 80),
    ((640, 480), _FRAMES, True, None),
    ((1920, 1080), 8, True, 240),
    ((1920, 1080), 8, True, 80),
    ((1920, 1080), 8, True, None),
]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", type=Path, help="instead of the bundled one")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    aligner = scralign.Aligner(options.model)
    backgrounds = [
        read_image(path, grey=True) for path in list_images(options.data / "backgrounds/test")
    ]

    targets = _measure_recall(aligner, load_test_sets(options.data, options.limit))
    false_faces = sum(len(aligner.find(image)) for image in backgrounds)
    print(f"\n{false_faces} false faces in {len(backgrounds)} backgrounds")
    targets.append(
        Target("false faces an image", false_faces / len(backgrounds), "at most", 1 / 20)
    )
    faces = load_cases(options.data / COMMON, _FRAMES)
    print_targets(targets + _measure_speed(aligner, faces, backgrounds, options.rounds))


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


def _frame(case: Case, background: Image, size: tuple[int, int], face_pixels: float) -> Image:
    frame = np.asarray(cv2.resize(background, size), np.uint8)
    side = round(1.5 * face_pixels)
    frame[20 : 20 + side, 100 : 100 + side] = place(
        case, (side, side), scale=face_pixels / case.size.mean()
    ).image
    return frame


def _measure_speed(
    aligner: scralign.Aligner, faces: Sequence[Case], backgrounds: Sequence[Image], rounds: int
) -> list[Target]:
    hog, predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(STOCK_MODEL))
    detector, landmarks = bind_network(DETECTOR), bind_network(LANDMARKS)

    def by_dlib(frame: Image) -> object:
        return [predictor(frame, box) for box in hog(frame)]

    rows: list[tuple[Cell, ...]] = []
    targets = []
    for size, count, colour, min_size in _SCENES:
        pairs = enumerate(zip(faces[:count], backgrounds, strict=False))
        frames = [_frame(*pair, size, (90 + 4 * n) * size[0] / 640) for n, pair in pairs]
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
        ratios = [speed_ratio(seconds["ours"], seconds[peer]) for peer in ("dlib", "MediaPipe")]
        rows.append((name, *map(microseconds, seconds.values()), *ratios))
        targets += [
            Target(f"{name}: times dlib's speed", ratios[0], "at least", 20),
            Target(f"{name}: times MediaPipe's speed", ratios[1], "at least", 2),
        ]
    header = ("frame", "us", "dlib us", "MediaPipe us", "times dlib's speed", "times MediaPipe's")
    print_table("From a frame, with one face on a background photo, to landmarks", header, rows)
    return targets


if __name__ == "__main__":
    main()
