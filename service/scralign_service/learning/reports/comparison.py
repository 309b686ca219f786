"""Whether one model is better than another on the same faces."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from scralign_service.learning.arrays import Floats
from scralign_service.learning.evaluation import Evaluation

DECIMALS = 4


def why_not_comparable(evaluation: Evaluation, baseline: Evaluation) -> str | None:
    ours, theirs = evaluation.faces.labels, baseline.faces.labels
    if ours.shape[1] != theirs.shape[1]:
        return f"one has {ours.shape[1]} points, and the other {theirs.shape[1]}"
    if not np.array_equal(ours, theirs, equal_nan=True):
        return "they have different points, or the same in another order"
    if sorted(evaluation.scheme.normaliser or ()) != sorted(baseline.scheme.normaliser or ()):
        return "their schemes have different normalisers, so their errors are in different units"
    return None


def compare(evaluation: Evaluation, baseline: Evaluation) -> dict[str, Any]:
    changes = evaluation.errors - baseline.errors
    return mean_change(changes, [sample.photo for sample in evaluation.faces.samples]) | {
        "faces_better": int((changes < 0).sum()),
        "faces_worse": int((changes > 0).sum()),
    }


def mean_change(changes: Floats, photos: ArrayLike) -> dict[str, Any]:
    if not len(changes):
        return {"nme_change": None, "nme_change_interval": None}
    return {
        "nme_change": round(float(changes.mean(dtype=np.float64)), DECIMALS),
        "nme_change_interval": mean_interval(changes, photos),
    }


def mean_interval(values: ArrayLike, groups: ArrayLike) -> list[float] | None:
    """95% bounds on the mean. A video's frames err alike, so each group counts as one draw."""
    names, group_of = np.unique(groups, return_inverse=True)
    count = len(names)
    if count < 2:
        return None
    values = np.asarray(values, np.float64)
    mean = values.mean()
    group_residuals = np.bincount(group_of, values - mean)
    standard_error = np.sqrt(count / (count - 1) * (group_residuals**2).sum()) / len(values)
    margin = stdtrit(count - 1, 0.975) * standard_error
    return [round(float(bound), DECIMALS) for bound in (mean - margin, mean + margin)]
