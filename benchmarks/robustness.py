"""Measure error under poor boxes and roll, beside dlib retrained, and the confidence score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.cases import Case, move_box, perturb_boxes, place
from benchmarks.confidence import report_confidence
from benchmarks.faces import OUTER_EYE_CORNERS, face_errors, load_test_sets, mean_error
from benchmarks.methods.catalogue import load_method
from benchmarks.methods.method import Method
from benchmarks.methods.ours import Ours
from benchmarks.options import make_parser
from benchmarks.report import Cell, Target, print_table, print_targets
from scralign_service.learning.metrics import FAILURE_THRESHOLD

_RANDOM_BOXES = "random shifts to 10% with scales 0.8 to 1.25"
_MAX_RISE = 8  # percent, for poor boxes
_MAX_ROLL_RISE = 15  # percent: what these benchmarks take "works" to mean
_MAX_UNHINTED_ROLL = 45
_ROLLS = (0, 15, -15, 30, -30, 45, -45, 60, -90, 135, 180)
_HINT_ERROR = 10  # degrees either way, as from a device's orientation


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", type=Path, help="instead of the bundled one")
    options = parser.parse_args()

    ours, peer = Ours(options.model), load_method("dlib", options.data, options.cache)
    common, hard = load_test_sets(options.data, options.limit).values()
    print_targets(
        [
            *_report_boxes(ours, peer, common),
            *_report_roll(ours, peer, common),
            *report_confidence(ours.aligner, [*common, *hard], options.data / "backgrounds/test"),
        ]
    )


def _report_boxes(ours: Ours, peer: Method, cases: Sequence[Case]) -> list[Target]:
    shifts = [(0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1)]
    trials = {
        "supplied": cases,
        _RANDOM_BOXES: perturb_boxes(cases, 5, shift=0.1, scale=1.25),
        "shift 10%, each way": [move_box(case, shift) for case in cases for shift in shifts],
        "scale 0.8": [move_box(case, scale=0.8) for case in cases],
        "scale 1.25": [move_box(case, scale=1.25) for case in cases],
        "oblong, 3:4": [move_box(case, scale=(0.9, 1.2)) for case in cases],
        "oblong, 4:3": [move_box(case, scale=(1.2, 0.9)) for case in cases],
    }
    our_errors, peer_errors = (
        {name: mean_error(method, trial) for name, trial in trials.items()}
        for method in (ours, peer)
    )
    our_rises, peer_rises = (
        {name: _rise(error, errors["supplied"]) for name, error in errors.items()}
        for errors in (our_errors, peer_errors)
    )
    print_table(
        f"Boxes, on {len(cases)} common faces",
        ("boxes", "NME", "rise %", "dlib NME", "dlib rise %"),
        [
            (name, our_errors[name], our_rises[name], peer_errors[name], peer_rises[name])
            for name in trials
        ],
    )
    return [Target(f"rise %, {_RANDOM_BOXES}", our_rises[_RANDOM_BOXES], "at most", _MAX_RISE)]


def _report_roll(ours: Ours, peer: Method, cases: Sequence[Case]) -> list[Target]:
    rng = np.random.default_rng(0)
    unhinted, hinted = {}, {}
    rows: list[tuple[Cell, ...]] = []
    for roll in _ROLLS:
        turned = [_with_roll(case, roll) for case in cases]
        hints = roll + rng.uniform(-_HINT_ERROR, _HINT_ERROR, len(turned))
        guided = [
            ours.aligner.align(case.image, case.box, roll=hint).points
            for case, hint in zip(turned, hints.tolist(), strict=True)
        ]
        errors = face_errors(ours.predict(turned), turned)
        unhinted[roll] = float(errors.mean())
        hinted[roll] = float(face_errors(np.stack(guided), turned).mean())
        failures = 100 * float(np.mean(errors > FAILURE_THRESHOLD))
        rows.append((roll, unhinted[roll], failures, hinted[roll], mean_error(peer, turned)))
    print_table(
        f"Roll of the line between the eyes; hints are up to {_HINT_ERROR} degrees off",
        ("degrees", "NME, no hint", "failures %, no hint", "NME, hint", "dlib NME"),
        rows,
    )
    worst = {
        f"to {_MAX_UNHINTED_ROLL} degrees with no hint": max(
            error for roll, error in unhinted.items() if abs(roll) <= _MAX_UNHINTED_ROLL
        ),
        "with a hint": max(hinted.values()),
    }
    return [
        Target(f"rise %, worst roll {name}", _rise(error, unhinted[0]), "at most", _MAX_ROLL_RISE)
        for name, error in worst.items()
    ]


def _with_roll(case: Case, roll: float) -> Case:
    left, right = case.points[list(OUTER_EYE_CORNERS)]
    x, y = right - left
    side = round(2.5 * case.size.max())
    return place(case, (side, side), roll=roll - float(np.degrees(np.arctan2(y, x))))


def _rise(error: float, baseline: float) -> float:
    return 100 * (error / baseline - 1)


if __name__ == "__main__":
    main()
