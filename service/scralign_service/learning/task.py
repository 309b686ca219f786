"""What is to be learned: a data set and a recipe, checked against each other."""

from dataclasses import dataclass
from typing import Any

from scralign_service.learning.arrays import Random, Shapes
from scralign_service.learning.data import Dataset
from scralign_service.learning.errors import DataError
from scralign_service.learning.faces import Faces
from scralign_service.learning.recipe import Recipe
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

    def stored_scheme(self) -> dict[str, Any]:
        return self.scheme.model_dump() | {
            "source_points": self.settings.points,
            "source_point_count": self.source_point_count,
        }


def define_task(dataset: Dataset, validation: Dataset | None, recipe: Recipe, rng: Random) -> Task:
    settings = recipe.resolved_settings()
    _check_sizes(dataset, validation, settings)
    faces = Faces.of(dataset)
    parts = (
        (faces, Faces.of(validation)) if validation else faces.split(settings.validation_share, rng)
    )
    for part in parts:
        part.check_normaliser(None)

    # The scheme is worked out on all the points, so that a subset keeps its pairs and groups.
    shapes = parts[0].shapes
    mean = mean_shape(shapes, box_poses(parts[0].boxes))
    scheme = complete_scheme(recipe.scheme, shapes, mean)
    if settings.points is not None:
        mean, scheme = mean[settings.points], scheme.subset(settings.points)
    training, held_out = (part.with_points(settings.points) for part in parts)
    for part in (training, held_out):
        part.check_normaliser(scheme.normaliser)
    return Task(training, held_out, mean, scheme, settings, dataset.point_count)


def _check_sizes(dataset: Dataset, validation: Dataset | None, settings: Settings) -> None:
    count = dataset.point_count
    if len(dataset.samples) < MIN_FACES:
        raise DataError(
            f"too few faces: the data has {len(dataset.samples)}, "
            f"and training needs at least {MIN_FACES}"
        )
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
