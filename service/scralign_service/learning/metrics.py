"""Alignment error, in percent of each face's normalising length."""

from typing import Any

import numpy as np

from scralign_service.learning.arrays import Floats

FAILURE_THRESHOLD = 8.0


def normalising_lengths(truth: Floats, normaliser: tuple[int, int] | None) -> Floats:
    """For (..., P, 2) points: the distance between two of them, or their bounds' diagonal."""
    if normaliser is None:
        span = np.nanmax(truth, -2) - np.nanmin(truth, -2)
    else:
        span = truth[..., normaliser[0], :] - truth[..., normaliser[1], :]
    return np.asarray(np.linalg.norm(span, axis=-1))


def with_depths(points: Floats, depths: Floats, normaliser: tuple[int, int] | None) -> Floats:
    """For `normalising_lengths`: two points' true distance does not shrink as a head turns."""
    return points if normaliser is None else np.dstack([points, np.nan_to_num(depths)])


def normalised_errors(
    predicted: Floats,
    truth: Floats,
    normaliser: tuple[int, int] | None,
    completed: Floats | None = None,
) -> Floats:
    """Over the points that are not NaN in `truth`. If any are, `completed` gives the lengths."""
    is_labelled = ~np.isnan(truth[..., 0])
    distances = np.linalg.norm(predicted - truth, axis=-1).mean(-1, where=is_labelled)
    lengths = normalising_lengths(truth if completed is None else completed, normaliser)
    return np.asarray(100 * distances / lengths)


def mean_of_known(values: Floats) -> Floats:
    """Over the last axis, without its NaNs. NaN where there is nothing else."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, -1) / (~np.isnan(values)).sum(-1))


def cumulative_curve(errors: Floats, limit: float = FAILURE_THRESHOLD) -> tuple[Floats, Floats]:
    """Errors from 0 to `limit`, and the share of faces at or under each."""
    levels = np.linspace(0, limit, 81)
    return levels, np.searchsorted(np.sort(errors), levels, side="right") / len(errors)


def summarise(errors: Floats, threshold: float = FAILURE_THRESHOLD) -> dict[str, Any]:
    """`auc` is the area under the cumulative curve up to the threshold, from 0 to 1."""
    return {
        "faces": len(errors),
        "nme": float(errors.mean()),
        "median": float(np.median(errors)),
        "failure_rate": float((errors > threshold).mean()),
        "auc": float(np.clip(1 - errors / threshold, 0, 1).mean()),
    }
