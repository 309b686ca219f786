"""Measure the bundled model's pose, measures, visibility and confidence, and what they cost."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import scralign
from benchmarks.cases import Case, load_cases, place
from benchmarks.confidence import area_under_roc
from benchmarks.disguises import behind_a_card, with_visor
from benchmarks.faces import TRAIN, face_errors, load_test_sets
from benchmarks.methods.mediapipe_mesh import MediaPipeMesh
from benchmarks.methods.ours import RESEARCH_MODEL
from benchmarks.options import make_parser
from benchmarks.poses import YAW_RANGES, by_yaw, load_poses, match
from benchmarks.report import Target, print_table, print_targets
from benchmarks.timing import Call, microseconds, speed_ratio, time_rounds
from models.recipe.plans import MEASURES
from scralign._aligner import BUNDLED_MODEL
from scralign._media.video import VideoReader
from scralign_service.learning.data import list_images
from scralign_service.learning.export.model_file import Head, Stage
from scralign_service.learning.export.starting_model import StartingModel
from scralign_service.learning.metrics import FAILURE_THRESHOLD

_EYES = ("left_eye_open", "right_eye_open")
_CLOSED, _OPEN_AGAIN = 0.3, 0.6
_LABELLED_SHUT, _LABELLED_OPEN = 0.1, 0.25


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", type=Path, default=BUNDLED_MODEL)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    aligner, data = scralign.Aligner(options.model), options.data
    cases = [case for each in load_test_sets(data, options.limit).values() for case in each]
    print_targets(
        [
            *_pose(aligner, data),
            *_eyes(aligner, cases),
            _blinks(aligner, data),
            _visibility(aligner, cases, data),
            *_confidence(aligner, cases),
            *_cost(options.model, cases, options.rounds),
        ]
    )


def _pose(aligner: scralign.Aligner, data: Path) -> list[Target]:
    cases, angles = load_poses(data)
    truths = Rotation.from_euler("YXZ", angles * (-1, -1, 1), degrees=True)
    errors = np.full(len(cases), np.nan)
    for row, case in enumerate(cases):
        faces = aligner.find(case.image)
        index = match([face.points for face in faces], case.points)
        if index is not None and (pose := faces[index].pose):
            errors[row] = np.degrees(
                (Rotation.from_matrix(pose.matrix) * truths[row].inv()).magnitude()
            )
    figures = zip(YAW_RANGES, by_yaw(errors, angles), (5, 7.5, 11), strict=True)
    return [
        Target(f"degrees off, yaw {name}", error, "at most", most) for name, error, most in figures
    ]


def _openness(aligner: scralign.Aligner, cases: Iterable[Case]) -> np.typing.NDArray[np.float64]:
    faces = (aligner.align(case.image, case.box) for case in cases)
    return np.array([[face.measures[eye] for eye in _EYES] for face in faces])


def _eyes(aligner: scralign.Aligner, cases: Sequence[Case]) -> list[Target]:
    labels, rng = np.array([case.points for case in cases]), np.random.default_rng(0)
    ratios = np.column_stack(
        [MEASURES[eye].model_copy(update={"curve": None}).of(labels) for eye in _EYES]
    )
    read = _openness(aligner, cases)
    shut, wide = read[ratios < _LABELLED_SHUT], read[ratios > _LABELLED_OPEN]
    covered = _openness(aligner, (with_visor(case, rng) for case in cases))
    return [
        Target(
            f"% of {len(shut)} shut eyes read as closed",
            100 * (shut < _CLOSED).mean(),
            "at least",
            90,
        ),
        Target(
            f"% of {len(wide)} open eyes read as closed or hidden",
            100 - 100 * (wide >= _CLOSED).mean(),
            "at most",
            5,
        ),
        Target(
            "% of eyes under a visor that are NaN", 100 * np.isnan(covered).mean(), "at least", 90
        ),
    ]


def _count_blinks(openness: Iterable[float]) -> int:
    count, is_closed = 0, False
    for value in openness:
        count += not is_closed and value < _CLOSED
        is_closed = value < (_OPEN_AGAIN if is_closed else _CLOSED)
    return count


def _blinks(aligner: scralign.Aligner, data: Path) -> Target:
    portraits = [case.image for case in load_cases(data / TRAIN, 100, grey=False)]
    tracker, peer = scralign.Tracker(aligner), MediaPipeMesh(portraits, is_video=True)
    ours, theirs = [], []
    for time, frame in VideoReader(str(data / "video/talking-face.mp4")):
        ours += [
            sum(face.measures[eye] for eye in _EYES) / 2 for face in tracker.update(frame, time)[:1]
        ]
        theirs += [
            sum(MEASURES[eye].of(shape[None])[0] for eye in _EYES) / 2 for shape in peer.find(frame)
        ]
    own, teachers = _count_blinks(ours), _count_blinks(theirs)
    return Target(
        f"% between our {own} blinks and the teacher's {teachers}",
        100 * abs(own / teachers - 1),
        "at most",
        5,
    )


def _visibility(aligner: scralign.Aligner, cases: Sequence[Case], data: Path) -> Target:
    rng, paths = np.random.default_rng(0), list_images(data / "backgrounds/test")
    photos = [scralign.read_image(path)[..., 1] for path in paths]
    covered = [behind_a_card(case, photos[n % len(photos)], rng) for n, case in enumerate(cases)]
    visibility = np.array([aligner.align(case.image, case.box).visibility for case, _ in covered])
    hidden = np.array([each for _, each in covered])
    auc = area_under_roc(visibility[~hidden][::10], visibility[hidden])
    return Target("visibility's AUC under cards", auc, "at least", 0.95)


def _cut(case: Case, side: int) -> Case:
    """So that 60% of the box is left, cut from the left, top, right or bottom."""
    axis, is_start = side % 2, side < 2
    edge = round(case.box[axis] + case.size[axis] * (0.4 if is_start else 0.6))
    kept = slice(edge, None) if is_start else slice(edge)
    shift = np.eye(2, dtype=np.float32)[axis] * edge * is_start
    left, top, right, bottom = np.subtract(case.box, np.tile(shift, 2)).tolist()
    image = case.image[kept] if axis else case.image[:, kept]
    return Case(image, (left, top, right, bottom), case.points - shift)


def _confidence(aligner: scralign.Aligner, cases: Sequence[Case]) -> list[Target]:
    trials = {
        "with 60% of the box in the frame": [_cut(case, n % 4) for n, case in enumerate(cases)],
        "upside down": [place(case, (384, 384), roll=180) for case in cases],
    }
    targets = []
    for name, changed in trials.items():
        faces = [aligner.align(case.image, case.box) for case in changed]
        fails = face_errors(np.array([face.points for face in faces]), changed) > FAILURE_THRESHOLD
        is_sure = np.array([face.confidence > 0.9 for face in faces])
        share = 100 * (fails & is_sure).sum() / max(1, is_sure.sum())
        targets.append(
            Target(f"% that fail of {is_sure.sum()} fits above 0.9, {name}", share, "at most", 10)
        )
    return targets


def _cost(model: Path, cases: Sequence[Case], rounds: int) -> list[Target]:
    aligners = {
        "ours": model,
        "points alone": _without_outputs(model.read_bytes()),
        "300-W": RESEARCH_MODEL,
    }
    calls: dict[str, list[Call]] = {}
    for name, source in aligners.items():
        align = scralign.Aligner(source).align  # type: ignore[arg-type]
        calls[name] = [partial(align, case.image, case.box) for case in cases]
    aligner = scralign.Aligner(model)
    colour = [replace(case, image=np.dstack([case.image] * 3)) for case in cases[::8]]
    calls["crop"] = [partial(scralign.crop, c.image, aligner.align(c.image, c.box)) for c in colour]
    seconds = time_rounds(calls, rounds)
    print_table(
        "One call", ("", "us"), [(name, microseconds(each)) for name, each in seconds.items()]
    )
    return [
        Target(
            "align's time over that of points alone",
            speed_ratio(seconds["points alone"], seconds["ours"]),
            "at most",
            1.1,
        ),
        Target(
            "align's time over the 300-W model's",
            speed_ratio(seconds["300-W"], seconds["ours"]),
            "at most",
            1,
        ),
        Target("MB", model.stat().st_size / 1e6, "under", 2),
    ]


def _without_outputs(model: bytes) -> bytes:
    """With no depths, visibility or measures, nor their blocks, which end the last stage."""
    whole = StartingModel.of(model).model
    *earlier, last = whole.stages
    # The move's blocks end with one that writes results, and so do the confidence's.
    kept = [index for index, block in enumerate(last.blocks) if block.is_final][1] + 1
    heads = {head: offset for head, offset in last.heads.items() if head <= Head.PRESENCE}
    return replace(
        whole, stages=[*earlier, Stage(last.layout, last.blocks[:kept], heads)]
    ).to_bytes()


if __name__ == "__main__":
    main()
