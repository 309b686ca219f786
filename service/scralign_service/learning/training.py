"""The whole job: a data set in, a model file and its report out."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import scralign
from scralign_service.learning.arrays import Random, as_points
from scralign_service.learning.basift import learn_sign_table
from scralign_service.learning.crops import load_crops
from scralign_service.learning.curriculum import OVERSAMPLING, Curriculum
from scralign_service.learning.data import Dataset
from scralign_service.learning.detector_training import train_detector, with_final_threshold
from scralign_service.learning.errors import TrainingError
from scralign_service.learning.evaluation import evaluate_faces
from scralign_service.learning.layout import lay_out_cascade
from scralign_service.learning.metrics import normalised_errors
from scralign_service.learning.mirroring import Mirror
from scralign_service.learning.model_file import Model, Stage
from scralign_service.learning.progress import Progress, Steps
from scralign_service.learning.quality import add_quality_head
from scralign_service.learning.recipe import Recipe
from scralign_service.learning.scenery import load_sceneries
from scralign_service.learning.shapes import box_poses
from scralign_service.learning.stage_training import train_stage
from scralign_service.learning.task import Task, define_task
from scralign_service.learning.worst_fits import draw_worst_fits

# The weight in the progress bar of each of the five steps that are no stage.
_MINOR_STEP = 0.1
_DETECTOR_STEP = 0.7
_QUALITY_EFFORT = 0.3
_MAX_FAILURE_RATE = 0.5


@dataclass(frozen=True)
class TrainedModel:
    model: bytes
    report: dict[str, Any]
    worst_fits: bytes
    """A JPEG. It shows training data, so it is not part of the model file."""


def train(
    dataset: Dataset,
    recipe: Recipe,
    *,
    validation: Dataset | None = None,
    backgrounds: Sequence[Path] = (),
    on_progress: Callable[[Progress], None] | None = None,
) -> TrainedModel:
    """The same arguments give the same file. An exception in `on_progress` stops the job."""
    began = time.monotonic()
    rng = np.random.default_rng(recipe.seed)
    task = define_task(dataset, validation, recipe, rng)
    major = (
        sum(stage.effort for stage in task.settings.stages)
        + task.settings.detector * _DETECTOR_STEP
    )
    steps = Steps(major + 5 * _MINOR_STEP, on_progress)
    # Sampling has threads of its own, and a threaded BLAS's sums would depend on the core count.
    with threadpool_limits(1):
        model, stage_errors = _fit(task, backgrounds, rng, steps)

    aligner = scralign.Aligner(model.to_bytes())
    evaluation = evaluate_faces(
        aligner, task.validation, task.scheme, steps.begin("Evaluating", _MINOR_STEP)
    )
    report = evaluation.summary() | {"stage_nme": stage_errors}
    _check_learned(report, task)

    timings = {
        "align_us": report.pop("align_us"),
        "training_seconds": round(time.monotonic() - began, 1),
    }
    metadata = {
        "scheme": task.stored_scheme(),
        "licence": task.settings.licence or dataset.licence,
        "provenance": {
            "scralign": scralign.__version__,
            "preset": recipe.preset,
            "seed": recipe.seed,
            "settings": task.settings.model_dump(exclude={"licence"}),
            "training_faces": len(task.training),
            "background_images": len(backgrounds),
        },
        # Without the timings, which would make equal models differ.
        "report": report,
    }
    file = replace(model, metadata=metadata).to_bytes()
    return TrainedModel(
        file, report | timings | {"size_bytes": len(file)}, draw_worst_fits(evaluation)
    )


def _prepare(
    task: Task, box_pixels: int, backgrounds: Sequence[Path], rng: Random, steps: Steps
) -> Curriculum:
    mean = task.mean_shape
    training, held_out = (
        load_crops(
            faces,
            mean,
            OVERSAMPLING * box_pixels,
            steps.begin(f"Reading {name} images", _MINOR_STEP),
        )
        for name, faces in (("training", task.training), ("validation", task.validation))
    )
    on_scenery = steps.begin("Reading backgrounds", _MINOR_STEP)
    sceneries = load_sceneries(task.training, task.validation, backgrounds, rng, on_scenery)
    order = task.scheme.mirror_order(len(mean))
    mirror = None if order is None else Mirror(order)
    return Curriculum(training, held_out, *sceneries, task.scheme, task.settings, mirror)


def _fit(
    task: Task, backgrounds: Sequence[Path], rng: Random, steps: Steps
) -> tuple[Model, list[float]]:
    settings = task.settings
    layouts = lay_out_cascade(settings, task.scheme, task.mean_shape)
    finest = max(layout.view.box_pixels for layout in layouts)
    curriculum = _prepare(task, finest, backgrounds, rng, steps)

    model = Model(settings.feature, task.mean_shape)
    if settings.feature == "basift":
        generic = curriculum.scenery.backgrounds if backgrounds else curriculum.training.images
        model = replace(model, sign_table=learn_sign_table(generic, rng))

    errors: list[float] = []
    for number, layout in enumerate(layouts, 1):
        so_far = f", error {errors[-1]:.2f}% so far" if errors else ""
        on_stage = steps.begin(
            f"Stage {number} of {len(layouts)}{so_far}", settings.stages[number - 1].effort
        )
        unfinished = model.followed_by(Stage(layout))
        curriculum = curriculum.after(unfinished)
        stage, error = train_stage(unfinished, curriculum, rng, on_stage)
        model = model.followed_by(stage)
        errors.append(round(error, 3))
    if settings.detector:
        detector = train_detector(model, curriculum, rng, steps.begin("Detector", _DETECTOR_STEP))
        model = replace(model, detector=detector)
    model = add_quality_head(
        model, curriculum, _QUALITY_EFFORT, rng, steps.begin("Confidence", _MINOR_STEP)
    )
    if settings.detector:
        model = with_final_threshold(model, curriculum.validation, rng)
    return model, errors


def _check_learned(report: dict[str, Any], task: Task) -> None:
    error, threshold = report["nme"], report["failure_threshold"]
    poses = box_poses(task.validation.boxes)
    guesses = as_points(poses[:, :1] * task.mean_shape + poses[:, 1:])
    guess_error = normalised_errors(guesses, task.validation.points, task.scheme.normaliser).mean()
    if report["failure_rate"] > _MAX_FAILURE_RATE:
        problem = f"misses {report['failure_rate']:.0%} of them by more than {threshold:g}%"
    # A rigid object in a tight box leaves nothing to gain, so a small error always passes.
    elif error > max(0.9 * guess_error, threshold / 4):
        problem = f"does no better than the mean shape's {guess_error:.1f}%"
    else:
        return
    raise TrainingError(
        f"the model was not kept: it errs by {error:.1f}% on the validation faces, and {problem}."
        f" Check that the points match their images and keep one order; use more than"
        f" {len(task.training)} faces or a higher settings.effort; or, if such errors are"
        " acceptable, raise scheme.failure_threshold"
    )
