"""What is to be learned: a data set and a recipe, checked against each other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scralign._wording import listed
from scralign_service.learning.arrays import Random, Shapes
from scralign_service.learning.data import Dataset
from scralign_service.learning.errors import DataError
from scralign_service.learning.export.model_file import Head
from scralign_service.learning.recipe import Recipe
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.samples.splitting import SplitKind, hold_out
from scralign_service.learning.scheme import MAX_POINTS, MIN_POINTS, Scheme
from scralign_service.learning.scheme_inference import complete_scheme
from scralign_service.learning.settings import Settings
from scralign_service.learning.shapes import box_poses, mean_shape

MIN_FACES = 20


@dataclass(frozen=True)
class Task:
    training: Faces
    validation: Faces
    mean_shape: Shapes
    scheme: Scheme
    settings: Settings
    source_point_count: int
    split: SplitKind
    faces_without_points: list[str]
    """The sources of faces that have none of the points to learn, and are left out."""

    @property
    def attributes(self) -> list[Head]:
        """What the labels and the scheme teach besides the points."""
        is_taught = {
            Head.DEPTHS: not np.isnan(self.training.depths).all(),
            Head.VISIBILITY: (self.training.visible == 0).any(),
            Head.MEASURES: self.scheme.measures,
        }
        return [head for head in is_taught if is_taught[head]]

    def stored_scheme(self) -> dict[str, Any]:
        return self.scheme.model_dump() | {
            "source_points": self.settings.points,
            "source_point_count": self.source_point_count,
        }


def define_task(dataset: Dataset, validation: Dataset | None, recipe: Recipe, rng: Random) -> Task:
    settings = recipe.resolved_settings()
    _check_sizes(dataset, validation, settings)
    # Together, so that a small validation set's missing points are estimated as well as any.
    given = validation.samples if validation else ()
    faces = Faces.of(replace(dataset, samples=dataset.samples + given))
    is_given = np.arange(len(faces)) >= len(dataset.samples)
    _check_labelled(faces.select(~is_given), settings, "face")

    is_usable = faces.having(settings.points)
    usable, is_held_out = faces.select(is_usable), is_given[is_usable]
    _check_face_count(int((~is_held_out).sum()), len(dataset.samples))
    split: SplitKind = "given"
    if not validation:
        is_held_out, split = hold_out(usable.samples, settings.validation_share, rng)
    elif not is_held_out.any():
        raise DataError("no face of the validation set has any of settings.points")
    parts = usable.select(~is_held_out), usable.select(is_held_out)
    _check_labelled(parts[0], settings, "face but those held out for validation")

    mean, scheme = _mean_and_scheme(parts[0], _named(recipe.scheme, dataset), settings)
    training, held_out = (part.with_points(settings.points) for part in parts)
    for part in (training, held_out):
        part.check_normaliser(scheme.normaliser)
    left_out = faces.select(~is_usable).sources
    return Task(training, held_out, mean, scheme, settings, dataset.point_count, split, left_out)


def _named(scheme: Scheme | None, dataset: Dataset) -> Scheme:
    """With the data set's names for its points, unless the scheme has its own."""
    scheme = scheme or Scheme()
    if scheme.point_names or not dataset.point_names:
        return scheme
    return scheme.model_copy(update={"point_names": list(dataset.point_names)})


def _mean_and_scheme(faces: Faces, given: Scheme, settings: Settings) -> tuple[Shapes, Scheme]:
    """Worked out on all the points, so that a subset keeps its pairs and groups."""
    known = ~np.isnan(faces.shapes[0])
    mean = np.full_like(faces.shapes[0], np.nan)
    mean[known] = mean_shape(faces.shapes[:, known], box_poses(faces.boxes))
    scheme = complete_scheme(given, faces.shapes, mean)
    if settings.points is None:
        return mean, scheme
    return mean[settings.points], scheme.subset(settings.points)


def _check_labelled(faces: Faces, settings: Settings, among: str) -> None:
    is_labelled = np.asarray(faces.labelled.any(0))
    absent = [n for n in settings.points or range(len(is_labelled)) if not is_labelled[n]]
    if absent:
        subject = f"points {listed(absent)} are" if len(absent) > 1 else f"point {absent[0]} is"
        raise DataError(
            f"{subject} missing in every {among}, counting from 0:"
            " add labels, or name only the other points in settings.points"
        )


def _check_face_count(usable: int, total: int) -> None:
    if usable < MIN_FACES:
        having = " with any of settings.points" if usable < total else ""
        raise DataError(
            f"too few faces: the data has {usable}{having}, and training needs at least {MIN_FACES}"
        )


def _check_sizes(dataset: Dataset, validation: Dataset | None, settings: Settings) -> None:
    count = dataset.point_count
    if not MIN_POINTS <= count <= MAX_POINTS:
        raise DataError(f"the data has {count} points; a model has {MIN_POINTS} to {MAX_POINTS}")
    if validation and validation.point_count != count:
        raise DataError(
            f"the validation set has {validation.point_count} points, but the data has {count}"
        )
    if settings.points and max(settings.points) >= count:
        raise DataError(
            f"settings.points names point {max(settings.points)}, but the data has points 0 to"
            f" {count - 1}; set points to null to learn them all"
        )
