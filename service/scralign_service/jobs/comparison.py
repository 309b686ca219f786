"""An evaluation job's result: each version's errors, and how they differ from the first's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from scralign_service.learning.evaluation import Evaluation
from scralign_service.learning.reports.breakdown import break_down
from scralign_service.learning.reports.comparison import compare, why_not_comparable

MAX_LISTED_IMAGES = 20  # the result is stored, and sent with every list of jobs


class Measured(NamedTuple):
    version: int
    sha256: str
    evaluation: Evaluation


def compare_versions(measured: Sequence[Measured]) -> list[dict[str, Any]]:
    return [_entry(each, measured[0]) for each in measured]


def _entry(measured: Measured, first: Measured) -> dict[str, Any]:
    evaluation, baseline, comparison = measured.evaluation, None, None
    if measured is not first and not why_not_comparable(evaluation, first.evaluation):
        baseline = first.evaluation
        comparison = {"baseline": first.version} | compare(evaluation, baseline)
    return (
        {"version": measured.version, "sha256": measured.sha256}
        | evaluation.summary()
        | break_down(evaluation, baseline, MAX_LISTED_IMAGES)
        | {"comparison": comparison}
    )
