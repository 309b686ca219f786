"""How well a model knows its own errors. Part of `benchmarks.robustness`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import scralign
from benchmarks.cases import Case, box_between, perturb_boxes
from benchmarks.faces import face_errors
from benchmarks.report import Cell, Target, print_table
from scralign._media.images import read_image
from scralign_service.learning.data import list_images
from scralign_service.learning.metrics import FAILURE_THRESHOLD

Floats = NDArray[np.floating]

# The supplied boxes give too few failures to measure on.
_HARSH_STARTS, _HARSH_SHIFT, _HARSH_SCALE = 3, 0.3, 1.6
_BOXES_PER_BACKGROUND = 10
_CONFIDENCE_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)


def report_confidence(
    aligner: scralign.Aligner, cases: Sequence[Case], backgrounds: Path
) -> list[Target]:
    harsh = perturb_boxes(cases, _HARSH_STARTS, shift=_HARSH_SHIFT, scale=_HARSH_SCALE)
    everything = [*cases, *harsh]
    faces = [aligner.align(case.image, case.box) for case in everything]
    predicted = np.stack([face.points for face in faces])
    scores = np.array([face.confidence for face in faces])
    fits = face_errors(predicted, everything) <= FAILURE_THRESHOLD
    supplied = np.arange(len(faces)) < len(cases)

    contests = {
        "failures, supplied and harsh boxes": (scores[fits], scores[~fits]),
        "backgrounds": (scores[fits], _background_scores(aligner, backgrounds)),
    }
    targets = [
        Target(f"confidence AUC against {name}", area_under_roc(*sides), "at least", 0.95)
        for name, sides in contests.items()
    ]
    contests["failures, supplied boxes only"] = scores[fits & supplied], scores[~fits & supplied]
    print_table(
        f"Confidence of fits (NME at most {FAILURE_THRESHOLD:g}) on both test sets; "
        f"harsh boxes shift to {_HARSH_SHIFT:.0%} and scale 1/{_HARSH_SCALE} to {_HARSH_SCALE}",
        ("against", "fits", "others", "AUC"),
        [
            (name, len(good), len(bad), f"{area_under_roc(good, bad):.3f}")
            for name, (good, bad) in contests.items()
        ],
    )
    _print_score_calibration("supplied boxes", scores[supplied], fits[supplied])
    _print_score_calibration("harsh boxes", scores[~supplied], fits[~supplied])

    expected = np.stack([face.expected_errors for face in faces])[supplied]
    actual = np.linalg.norm(predicted[supplied] - [case.points for case in cases], axis=2)
    _print_error_calibration(expected.ravel(), actual.ravel())
    return targets


def area_under_roc(positive: Floats, negative: Floats) -> float:
    """The chance that a positive outscores a negative, with ties counted as half."""
    if not (len(positive) and len(negative)):
        return float("nan")
    return float(np.sign(positive[:, None] - negative).mean() + 1) / 2


def _background_scores(aligner: scralign.Aligner, folder: Path) -> Floats:
    rng = np.random.default_rng(0)
    scores = []
    for path in list_images(folder):
        image = read_image(path, grey=True)
        size = np.array(image.shape[::-1])
        for side in rng.uniform(0.15, 0.7, _BOXES_PER_BACKGROUND) * size.min():
            corner = rng.uniform(0, size - side)
            scores.append(aligner.align(image, box_between(corner, corner + side)).confidence)
    return np.array(scores)


def _print_score_calibration(boxes: str, scores: Floats, fits: NDArray[np.bool_]) -> None:
    bins = np.digitize(scores, _CONFIDENCE_EDGES)
    edges = (0, *_CONFIDENCE_EDGES, 1)
    rows: list[tuple[Cell, ...]] = []
    mean_gap = 0.0
    for index in np.unique(bins):
        inside = bins == index
        claimed, actual = scores[inside].mean(), fits[inside].mean()
        mean_gap += abs(claimed - actual) * inside.mean()
        span = f"{edges[index]:g} to {edges[index + 1]:g}"
        rows.append((span, int(inside.sum()), f"{claimed:.3f}", f"{actual:.3f}"))
    print_table(
        f"Calibration from {boxes}: expected calibration error {mean_gap:.3f}",
        ("confidence", "faces", "mean confidence", "share that fit"),
        rows,
    )


def _print_error_calibration(expected: Floats, actual: Floats) -> None:
    correlation = np.corrcoef(expected, actual)[0, 1]
    fifths = np.array_split(np.argsort(expected), 5)
    print_table(
        f"Point errors from supplied boxes, by expected error: correlation {correlation:.2f}",
        ("fifth", "expected px", "actual px"),
        [
            (rank, float(expected[fifth].mean()), float(actual[fifth].mean()))
            for rank, fifth in enumerate(fifths, start=1)
        ],
    )
