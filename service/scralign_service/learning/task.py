"""What is to be learned: a data set and a recipe, checked against each other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scralign._wording import listed, noun_of, plural
from scralign_service.learning.arrays import Random, Shapes
from scralign_service.learning.data import Dataset
from scralign_service.learning.data.point_names import in_order_of
from scralign_service.learning.errors import DataError
from scralign_service.learning.export.model_file import Head
from scralign_service.learning.export.starting_model import StartingModel
from scralign_service.learning.presets import TUNING
from scralign_service.learning.recipe import Recipe
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.samples.splitting import SplitKind, hold_out
from scralign_service.learning.scheme import MAX_POINTS, MIN_POINTS, Scheme
from scralign_service.learning.scheme_inference import complete_scheme
from scralign_service.learning.settings import Settings
from scralign_service.learning.shapes import box_poses, mean_shape

MIN_FACES = 10
_FREE_WHEN_TUNING = ("name", "noun", "failure_threshold")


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
    start: StartingModel | None = None

    @property
    def noun(self) -> str:
        return _noun(self.scheme)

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
        if self.start:
            return self.scheme.model_dump() | self.start.source.model_dump()
        return self.scheme.model_dump() | {
            "source_points": self.settings.points,
            "source_point_count": self.source_point_count,
        }


def define_task(
    dataset: Dataset,
    validation: Dataset | None,
    recipe: Recipe,
    rng: Random,
    start: StartingModel | None = None,
) -> Task:
    if start:
        scheme, settings = _tuned_scheme(start, recipe), _tuned_settings(start, recipe, dataset)
        dataset = in_order_of(scheme.point_names, dataset)
        validation = validation and in_order_of(scheme.point_names, validation)
    else:
        scheme, settings = _named(recipe.scheme, dataset), recipe.resolved_settings()
    noun = _noun(scheme)
    _check_sizes(dataset, validation, settings)
    # Together, so that a small validation set's missing points are estimated as well as any.
    given = validation.samples if validation else ()
    faces = Faces.of(replace(dataset, samples=dataset.samples + given))
    is_given = np.arange(len(faces)) >= len(dataset.samples)
    _check_labelled(faces.select(~is_given), settings, noun, start)

    is_usable = faces.having(settings.points)
    usable, is_held_out = faces.select(is_usable), is_given[is_usable]
    _check_face_count(int((~is_held_out).sum()), len(dataset.samples), noun)
    split: SplitKind = "given"
    if not validation:
        is_held_out, split = hold_out(usable.samples, settings.validation_share, rng)
    elif not is_held_out.any():
        raise DataError(f"no {noun} of the validation set has any of settings.points")
    parts = usable.select(~is_held_out), usable.select(is_held_out)
    _check_labelled(parts[0], settings, f"{noun} but those held out for validation", start)

    if start:
        mean = start.model.mean_shape
    else:
        mean, scheme = _mean_and_scheme(parts[0], scheme, settings)
    training, held_out = (part.with_points(settings.points) for part in parts)
    for part in (training, held_out):
        part.check_normaliser(scheme.normaliser)
    left_out = faces.select(~is_usable).sources
    return Task(
        training, held_out, mean, scheme, settings, dataset.point_count, split, left_out, start
    )


def _noun(scheme: Scheme) -> str:
    return noun_of({"scheme": scheme.model_dump(include={"name", "noun"})})


def _tuned_settings(start: StartingModel, recipe: Recipe, dataset: Dataset) -> Settings:
    """The recipe that made the starting model is accepted, so that a command can be run again."""
    made, count = start.provenance, len(start.model.mean_shape)
    if recipe.preset not in ("default", made.preset):
        raise DataError(
            f"preset: fine-tuning keeps the starting model's, which is {made.preset}; leave it out"
        )
    settings = Settings.model_validate(made.settings.model_dump() | TUNING | recipe.settings)
    for name in recipe.settings:
        if name not in TUNING and getattr(settings, name) != getattr(made.settings, name):
            raise DataError(
                f"settings.{name}: fine-tuning keeps the starting model's, and takes only"
                f" {', '.join(TUNING)}"
            )
    if dataset.point_count not in (count, start.source.source_point_count):
        raise DataError(
            f"the starting model has {count} points, but the data has {dataset.point_count}"
        )
    is_whole = dataset.point_count == start.source.source_point_count
    return settings.model_copy(update={"points": start.source.source_points if is_whole else None})


def _tuned_scheme(start: StartingModel, recipe: Recipe) -> Scheme:
    given = {name: value for name, value in recipe.scheme or () if value is not None}
    chosen = recipe.scheme.model_fields_set & given.keys() if recipe.scheme else set()
    for name in sorted(chosen.difference(_FREE_WHEN_TUNING)):
        new, old = given[name], getattr(start.scheme, name)
        # Training adds to the groups that it is given.
        if not (new.items() <= (old or {}).items() if isinstance(new, dict) else new == old):
            raise DataError(
                f"scheme.{name}: fine-tuning keeps the starting model's, and takes only"
                f" {', '.join(_FREE_WHEN_TUNING)}"
            )
    return start.scheme.model_copy(update={n: given[n] for n in _FREE_WHEN_TUNING if n in chosen})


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


def _check_labelled(
    faces: Faces, settings: Settings, among: str, start: StartingModel | None
) -> None:
    is_labelled = np.asarray(faces.labelled.any(0))
    absent = [n for n in settings.points or range(len(is_labelled)) if not is_labelled[n]]
    if absent:
        subject = f"points {listed(absent)} are" if len(absent) > 1 else f"point {absent[0]} is"
        otherwise = "" if start else ", or name only the other points in settings.points"
        raise DataError(
            f"{subject} missing in every {among}, counting from 0: add labels{otherwise}"
        )


def _check_face_count(usable: int, total: int, noun: str) -> None:
    if usable < MIN_FACES:
        having = " with any of settings.points" if usable < total else ""
        raise DataError(
            f"too few {plural(noun)}: the data has {usable}{having},"
            f" and training needs at least {MIN_FACES}"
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
