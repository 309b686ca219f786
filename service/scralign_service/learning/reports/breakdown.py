"""An evaluation's error for each point, group of points, image and part of the data."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scralign_service.learning.data import Sample
from scralign_service.learning.evaluation import Evaluation
from scralign_service.learning.metrics import mean_of_known, summarise
from scralign_service.learning.reports.comparison import DECIMALS, mean_change

Row = dict[str, Any]


def break_down(
    evaluation: Evaluation, baseline: Evaluation | None = None, most_images: int | None = None
) -> dict[str, Any]:
    """With a baseline, which must be comparable, each row also has its change."""
    figures = _Figures(evaluation, baseline)
    samples, scheme = evaluation.faces.samples, evaluation.scheme
    in_data = evaluation.data_points or range(evaluation.predicted.shape[1])
    names = {point: name for name, point in (scheme.parts or {}).items() if isinstance(point, int)}
    names |= enumerate(scheme.point_names or ())
    parts = _rows_by(samples, lambda sample: sample.part)
    images = _rows_by(samples, lambda sample: sample.picture_name)
    image_groups = {
        photo: rows
        for photo, rows in _rows_by(samples, lambda sample: sample.photo).items()
        if len({samples[row].image for row in rows}) > 1
    }

    def worst_first(sets: dict[str, list[int]]) -> list[list[int]]:
        return sorted(sets.values(), key=lambda rows: -evaluation.errors[rows].mean())[:most_images]

    return {
        # The error over a whole export flatters a model that was trained on a part of it.
        "parts": {
            part: figures.of_faces(parts[part])
            | summarise(evaluation.errors[parts[part]], evaluation.failure_threshold)
            for part in ("train", "valid", "test")
            if part in parts
        },
        "groups": [
            {"name": name, "points": [in_data[point] for point in points]}
            | figures.of_points(points)
            for name, points in (scheme.groups or {}).items()
        ],
        "points": [
            {"point": number, "model_point": point, "name": names.get(point)}
            | figures.of_points([point])
            for point, number in enumerate(in_data)
        ],
        "image_groups": [
            {"name": samples[rows[0]].photo} | figures.of_faces(rows)
            for rows in worst_first(image_groups)
        ],
        "images": [
            {"image": samples[rows[0]].image_name, "frame": samples[rows[0]].frame}
            | figures.of_faces(rows)
            for rows in worst_first(images)
        ],
    }


def _rows_by(samples: Sequence[Sample], key: Callable[[Sample], str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, sample in enumerate(samples):
        rows[key(sample)].append(row)
    return dict(rows)


class _Figures:
    def __init__(self, evaluation: Evaluation, baseline: Evaluation | None) -> None:
        self._errors = evaluation.point_errors()
        self._changes = self._errors - baseline.point_errors() if baseline else None
        photos = [sample.photo for sample in evaluation.faces.samples]
        self._photos = np.unique(photos, return_inverse=True)[1]

    def of_faces(self, rows: list[int]) -> Row:
        return self._of(rows, slice(None))

    def of_points(self, points: list[int]) -> Row:
        return self._of(slice(None), points)

    def _of(self, rows: list[int] | slice, points: list[int] | slice) -> Row:
        """Each face that has one of the points counts once, as it does in the whole NME."""
        errors = mean_of_known(self._errors[rows, points])
        is_known = ~np.isnan(errors)
        nme = round(float(errors[is_known].mean()), DECIMALS) if is_known.any() else None
        row = {"faces": int(is_known.sum()), "nme": nme}
        if self._changes is None:
            return row
        changes = mean_of_known(self._changes[rows, points])
        return row | mean_change(changes[is_known], self._photos[rows][is_known])
