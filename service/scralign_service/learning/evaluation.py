"""A model file's accuracy and speed, measured through the runtime on whole images."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scralign import Aligner, InputError
from scralign_service.learning.arrays import Floats
from scralign_service.learning.data import Dataset
from scralign_service.learning.data.point_names import in_order_of
from scralign_service.learning.errors import DataError
from scralign_service.learning.metrics import cumulative_curve, summarise
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.scheme import Scheme


@dataclass(frozen=True)
class Evaluation:
    faces: Faces
    predicted: Floats
    errors: Floats
    failure_threshold: float
    align_us: float
    """The median time of an `align` call."""
    faces_without_points: Sequence[str] = ()
    """The sources of faces that have none of the model's points, and are left out."""

    def summary(self) -> dict[str, Any]:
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
    return Evaluation(
        faces, predicted, errors, scheme.failure_threshold, 1e6 * float(np.median(seconds))
    )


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
    dataset = in_order_of(stored.get("point_names"), dataset)
    faces = Faces.of(dataset).with_points(subset if dataset.point_count == source_count else None)
    is_usable = faces.having()
    if not is_usable.any():
        raise DataError("the model's points are missing in every face of the data")
    scheme = Scheme.model_validate(stored)
    evaluation = evaluate_faces(aligner, faces.select(is_usable), scheme, on_progress)
    return replace(evaluation, faces_without_points=faces.select(~is_usable).sources)
