"""A model file's accuracy and speed, measured through the runtime on whole images."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scralign import Aligner, InputError
from scralign._wording import noun_of
from scralign_service.learning.arrays import Floats, as_points
from scralign_service.learning.data import Dataset
from scralign_service.learning.data.point_names import find_points
from scralign_service.learning.errors import DataError
from scralign_service.learning.metrics import (
    cumulative_curve,
    normalising_lengths,
    summarise,
    with_depths,
)
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.scheme import Scheme


@dataclass(frozen=True)
class Evaluation:
    faces: Faces
    predicted: Floats
    errors: Floats
    scheme: Scheme
    align_us: float
    """The median time of an `align` call."""
    faces_without_points: Sequence[str] = ()
    """The sources of faces that have none of the model's points, and are left out."""
    data_points: Sequence[int] | None = None
    """The data's number for each of the model's points. None if they are the same."""

    @property
    def failure_threshold(self) -> float:
        return self.scheme.failure_threshold

    def point_errors(self) -> Floats:
        """(N, P), in the unit of `errors`. NaN where a point has no label."""
        faces, normaliser = self.faces, self.scheme.normaliser
        completed = with_depths(as_points(faces.shapes), faces.depths, normaliser)
        distances = np.linalg.norm(self.predicted - faces.labels, axis=-1)
        return np.asarray(100 * distances / normalising_lengths(completed, normaliser)[:, None])

    def summary(self) -> dict[str, Any]:
        """Model files store this, so it has nothing for each image."""
        levels, shares = cumulative_curve(self.errors, self.failure_threshold)
        return summarise(self.errors, self.failure_threshold) | {
            "missing_points": int((~self.faces.labelled).sum()),
            "faces_without_points": list(self.faces_without_points),
            "failure_threshold": self.failure_threshold,
            "align_us": round(self.align_us, 1),
            "curve": {"errors": levels.round(3).tolist(), "shares": shares.round(4).tolist()},
        }


def evaluate_faces(
    aligner: Aligner, faces: Faces, scheme: Scheme, on_progress: Callable[[float], None]
) -> Evaluation:
    faces.check_normaliser(scheme.normaliser)
    predicted, seconds = np.empty_like(faces.labels), []
    for index, (image, box) in enumerate(zip(faces.images(), faces.boxes.tolist(), strict=True)):
        began = time.perf_counter()
        try:
            predicted[index] = aligner.align(image, box).points
        except InputError as error:
            raise DataError(f"{faces.samples[index].source}: {error}") from None
        seconds.append(time.perf_counter() - began)
        on_progress((index + 1) / len(faces))
    errors = faces.errors(predicted, scheme.normaliser)
    return Evaluation(faces, predicted, errors, scheme, 1e6 * float(np.median(seconds)))


def evaluate(
    aligner: Aligner, dataset: Dataset, on_progress: Callable[[float], None] = lambda _: None
) -> Evaluation:
    """The data has the model's points, or all the points of which the model learned a subset."""
    stored = aligner.metadata["scheme"]
    subset, source_count = stored["source_points"], stored["source_point_count"]
    if dataset.point_count not in (source_count, aligner.point_count):
        raise DataError(
            f"the model has {aligner.point_count} points, but the data has {dataset.point_count}"
        )
    scheme = Scheme.model_validate(stored)
    named = scheme.point_names and find_points(dataset.point_names or (), scheme.point_names)
    points = named or (subset if dataset.point_count == source_count else None)
    faces = Faces.of(dataset).with_points(points)
    is_usable = faces.having()
    if not is_usable.any():
        noun = noun_of(aligner.metadata)
        raise DataError(f"the model's points are missing in every {noun} of the data")
    return replace(
        evaluate_faces(aligner, faces.select(is_usable), scheme, on_progress),
        faces_without_points=faces.select(~is_usable).sources,
        data_points=points,
    )
