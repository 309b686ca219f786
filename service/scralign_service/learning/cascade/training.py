"""Fits a model step by step, and takes from a checkpoint the steps that it already holds."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from scralign_service.learning.arrays import Random
from scralign_service.learning.cascade.attributes import add_attribute_heads
from scralign_service.learning.cascade.basift import learn_sign_table
from scralign_service.learning.cascade.layout import StageLayout
from scralign_service.learning.cascade.quality import QUALITY_EFFORT, add_quality_head
from scralign_service.learning.cascade.stage_training import train_stage
from scralign_service.learning.detector.threshold import with_final_threshold
from scralign_service.learning.detector.training import (
    assemble_detector,
    train_detector,
)
from scralign_service.learning.export.checkpoints import Checkpoint, CheckpointFolder, StepResult
from scralign_service.learning.export.model_file import Model, Stage
from scralign_service.learning.progress import Steps
from scralign_service.learning.samples.training_data import TrainingData
from scralign_service.learning.schedule import (
    ATTRIBUTES,
    CONFIDENCE,
    DETECTOR,
    SIGN_TABLE,
    stage_name,
)

_IMAGES_FOR_SIGNS = 2000


class CascadeTraining:
    """Each step draws from a generator of its own, so skipping one changes no other."""

    def __init__(
        self,
        data: TrainingData,
        rng: Random,
        steps: Steps,
        folder: CheckpointFolder | None,
    ) -> None:
        self._data, self._rng, self._steps, self._folder = (
            data,
            rng,
            steps,
            folder,
        )
        self._finished: dict[str, StepResult] = {}
        self.stage_errors: list[float] = []

    def fit(self, model: Model, layouts: Sequence[StageLayout]) -> Model:
        """`model` has no stages yet."""
        if model.feature == "basift":
            model = self._add_sign_table(model)
        self._resume()
        for layout in layouts:
            model = self._add_stage(model, layout)
        if self._data.settings.detector:
            model = self._add_detector(model)
        model = self._add_confidence(model)
        if self._data.attributes:
            rng, step = self._rng.spawn(1)[0], self._steps.begin(ATTRIBUTES)
            model = add_attribute_heads(model, self._data, rng, step)
        return model

    def _resume(self) -> None:
        if self._folder and (checkpoint := self._folder.newest()).finished:
            self._finished = checkpoint.finished
            self._steps.resume_after(list(self._finished)[-1], checkpoint.curves)

    def _result(self, name: str, learn: Callable[[Random], StepResult]) -> StepResult:
        rng = self._rng.spawn(1)[0]
        if name not in self._finished:
            self._finished[name] = learn(rng)
            if self._folder:
                self._folder.keep(Checkpoint(self._finished, self._steps.curves))
        return self._finished[name]

    def _add_sign_table(self, model: Model) -> Model:
        negatives = self._data.negatives
        backgrounds = np.arange(negatives.own_count, len(negatives.images))[:_IMAGES_FOR_SIGNS]
        images = negatives.images[backgrounds]
        if not len(images):
            images = self._data.training.spaced(_IMAGES_FOR_SIGNS).images
        table = learn_sign_table(images, self._rng.spawn(1)[0], self._steps.begin(SIGN_TABLE))
        return replace(model, sign_table=table)

    def _add_stage(self, model: Model, layout: StageLayout) -> Model:
        unfinished, errors = model.followed_by(Stage(layout)), self.stage_errors
        name = stage_name(len(unfinished.stages))
        so_far = f", error {errors[-1]:.2f}% so far" if errors else ""
        message = f"{name} of {len(self._data.settings.stages)}{so_far}"

        def learn(rng: Random) -> StepResult:
            step = self._steps.begin(name, message)
            blocks, error = train_stage(unfinished, self._data, rng, step)
            return StepResult([blocks], [error])

        self._data = self._data.after(unfinished)
        self._steps.check_cancelled()
        result = self._result(name, learn)
        errors.append(round(result.figures[0], 3))
        return model.followed_by(Stage(layout, result.networks[0]))

    def _add_detector(self, model: Model) -> Model:
        def learn(rng: Random) -> StepResult:
            step = self._steps.begin(DETECTOR)
            tiers, painted = train_detector(model, self._data, rng, step)
            networks = [list(tier.blocks) for tier in tiers]
            return StepResult(networks, [tier.threshold for tier in tiers], painted)

        result = self._result(DETECTOR, learn)
        self._data = self._data.without(result.painted)
        detector = assemble_detector(
            model.mean_shape, self._data.settings.tiers, result.networks, result.figures
        )
        return replace(model, detector=detector)

    def _add_confidence(self, model: Model) -> Model:
        rng, step = self._rng.spawn(1)[0], self._steps.begin(CONFIDENCE)
        model = add_quality_head(model, self._data, QUALITY_EFFORT, rng, step)
        if model.detector:
            model = with_final_threshold(model, self._data, rng, step)
        return model
