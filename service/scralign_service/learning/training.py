"""The whole job: a data set in, a model file and its report out."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import scralign
from scralign._wording import counted, plural
from scralign_service.learning.arrays import as_points
from scralign_service.learning.cascade.layout import lay_out_cascade
from scralign_service.learning.cascade.pose import pose_weights
from scralign_service.learning.cascade.training import CascadeTraining
from scralign_service.learning.cascade.tuning import fine_tune, with_stage_to_tune
from scralign_service.learning.data import Dataset
from scralign_service.learning.detector.checking import count_detections
from scralign_service.learning.errors import DataError, TrainingError
from scralign_service.learning.evaluation import evaluate_faces
from scralign_service.learning.export.checkpoints import CheckpointFolder, fingerprint
from scralign_service.learning.export.model_file import Head, Model
from scralign_service.learning.export.scheme_section import scheme_section
from scralign_service.learning.export.starting_model import StartingModel
from scralign_service.learning.progress import Progress, Step, Steps
from scralign_service.learning.recipe import Recipe
from scralign_service.learning.samples.combining import combine_licences
from scralign_service.learning.samples.loading import Loading
from scralign_service.learning.schedule import EVALUATING, FINE_TUNING, READING, expected_seconds
from scralign_service.learning.shapes import box_poses
from scralign_service.learning.task import Task, define_task
from scralign_service.learning.trained_model import TrainedModel
from scralign_service.learning.worst_fits import draw_worst_fits

_MAX_FAILURE_RATE = 0.5


def train(
    dataset: Dataset,
    recipe: Recipe,
    *,
    start_from: bytes | None = None,
    validation: Dataset | None = None,
    backgrounds: Sequence[Path] = (),
    on_progress: Callable[[Progress], None] | None = None,
    checkpoints: Path | None = None,
    on_checkpoint: Callable[[Path], None] | None = None,
    scratch: Path | None = None,
) -> TrainedModel:
    """The same arguments give the same file. An exception in either callback stops the job.

    After each stage and after the detector, a file is written in the folder `checkpoints` and
    passed to `on_checkpoint`. Training goes on from the newest one there that fits its inputs.
    The crops are kept in nameless files in `scratch`, or else in the temporary folder.
    `start_from` is a model file to fine-tune. That is a single step, with no checkpoint.
    """
    began = time.monotonic()
    rng = np.random.default_rng(recipe.seed)
    start = None if start_from is None else StartingModel.of(start_from)
    if start and backgrounds:
        raise DataError("backgrounds: fine-tuning keeps the starting model's detector; give none")
    task = define_task(dataset, validation, recipe, rng, start)
    if start:
        model = with_stage_to_tune(start.model)
        layouts = [stage.layout for stage in model.stages]
    else:
        model = _without_stages(task)
        layouts = lay_out_cascade(task.settings, task.scheme, task.mean_shape)
    loading = Loading(task, backgrounds, rng)
    steps = Steps(expected_seconds(task, layouts, loading.seconds), on_progress)
    # Sampling has threads of its own, and a threaded BLAS's sums would depend on the core count.
    with threadpool_limits(1):
        step = steps.begin(READING)
        training_data, folder = loading.training_data(layouts, scratch, step), None
        if start:
            model, error = fine_tune(model, training_data, rng, steps.begin(FINE_TUNING))
            stage_errors = [round(error, 3)]
        else:
            if checkpoints:
                inputs = fingerprint(_describe(task, recipe), training_data.arrays(), step)
                folder = CheckpointFolder(checkpoints, inputs, on_checkpoint)
            training = CascadeTraining(training_data, rng, steps, folder)
            model, stage_errors = training.fit(model, layouts), training.stage_errors

    aligning, checking, drawing = steps.begin(EVALUATING).parts([3, 3, 1])
    aligner = scralign.Aligner(model.to_bytes())
    evaluation = evaluate_faces(aligner, task.validation, task.scheme, aligning)
    report: dict[str, Any] = evaluation.summary() | {
        "stage_nme": stage_errors,
        "validation_split": task.split,
    }
    _check_learned(report, task)

    # Times would make equal models differ, and the names of the data's files are not for shipping.
    stored = {key: report[key] for key in report if key not in ("align_us", "faces_without_points")}
    metadata = {
        "scheme": task.stored_scheme(),
        "licence": combine_licences(
            start.licence if start else None, task.settings.licence or dataset.licence
        ),
        "provenance": _provenance(task, recipe, len(backgrounds)),
        "report": stored,
    }
    file = replace(model, metadata=metadata).to_bytes()
    report |= _further_checks(aligner, task, report["nme"], checking) | {
        "faces_without_points": task.faces_without_points,
        "training_seconds": round(time.monotonic() - began, 1),
        "size_bytes": len(file),
        "curves": [point._asdict() for point in steps.curves],
    }
    return TrainedModel(file, report, draw_worst_fits(evaluation, drawing))


def _without_stages(task: Task) -> Model:
    has_depth = Head.DEPTHS in task.attributes
    weights = pose_weights(task.training, task.scheme) if has_depth else None
    scheme = scheme_section(task.scheme, weights)
    return Model(task.settings.feature, task.mean_shape, scheme_section=scheme)


def _further_checks(
    aligner: scralign.Aligner, task: Task, error: float, step: Step
) -> dict[str, Any]:
    """Of a model that is worth keeping, but may not be all that was hoped for."""
    figures: dict[str, Any] = {"warnings": []}
    comparing, finding = step.parts([bool(task.start), aligner.has_detector])
    if task.start:
        start = scralign.Aligner(task.start.file)
        before = evaluate_faces(start, task.validation, task.scheme, comparing).summary()["nme"]
        figures["starting_nme"] = before
        if error >= before:
            figures["warnings"].append(
                f"fine-tuning did not help: the error on {counted(len(task.validation), task.noun)}"
                f" held out went from {before:.2f}% to {error:.2f}%"
            )
    if aligner.has_detector:
        detections = count_detections(aligner, task.validation, finding)
        figures["detections"] = asdict(detections)
        figures["warnings"] += detections.warnings(task.noun, can_learn=not task.start)
    return figures


def _provenance(task: Task, recipe: Recipe, background_count: int) -> dict[str, Any]:
    provenance = {
        "scralign": scralign.__version__,
        "preset": recipe.preset,
        "seed": recipe.seed,
        "settings": task.settings.model_dump(exclude={"licence"}),
        "training_faces": len(task.training),
        "background_images": background_count,
    }
    if start := task.start:
        provenance |= {"preset": start.provenance.preset, "started_from": start.ancestors}
    return provenance


def _describe(task: Task, recipe: Recipe) -> str:
    """With the training_data's arrays, everything that decides the weights."""
    return f"{recipe.seed} {task.settings!r} {task.scheme!r} {task.mean_shape.tolist()}"


def _check_learned(report: dict[str, Any], task: Task) -> None:
    error, threshold = report["nme"], report["failure_threshold"]
    poses = box_poses(task.validation.boxes)
    guesses = as_points(poses[:, :1] * task.mean_shape + poses[:, 1:])
    guess_error = task.validation.errors(guesses, task.scheme.normaliser).mean()
    if report["failure_rate"] > _MAX_FAILURE_RATE:
        problem = f"misses {report['failure_rate']:.0%} of them by more than {threshold:g}%"
    # A rigid object in a tight box leaves nothing to gain, so a small error always passes.
    elif error > max(0.9 * guess_error, threshold / 4):
        problem = f"does no better than the mean shape's {guess_error:.1f}%"
    else:
        return
    raise TrainingError(
        f"the model was not kept: it errs by {error:.1f}% on the validation {plural(task.noun)},"
        f" and {problem}."
        " Check that the points match their images and keep one order; use more than"
        f" {counted(len(task.training), task.noun)} or a higher settings.effort; or, if such"
        " errors are acceptable, raise scheme.failure_threshold"
    )
