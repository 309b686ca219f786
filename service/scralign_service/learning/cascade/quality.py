"""The confidence and the expected errors: a small network on the last stage's activations."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from scralign_service.learning.arrays import Bytes, Floats, Random
from scralign_service.learning.augment.sampling import (
    Sampler,
    activation_rows,
    part_starts,
    perturbed_starts,
    prefetched,
)
from scralign_service.learning.cascade.layout import Block, Wiring, padded
from scralign_service.learning.export.model_file import Model
from scralign_service.learning.network.descent import cross_entropy, descend, predict
from scralign_service.learning.network.layers import Network
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.crops import Crops
from scralign_service.learning.samples.negatives import Negatives
from scralign_service.learning.samples.training_data import TrainingData

QUALITY_EFFORT = 0.3
_HIDDEN_WIDTH = 32
_LEARNING_RATE = 2e-3
_FACES_IN_A_LESSON = 256
# For each face: starts as in training, and starts that often fail.
_USUAL_STARTS, _HARSH_STARTS = 4, 2
_HARSH_SPREAD = 2.2
# For each face: a box on a part of it, and half a scene.
_PART_STARTS, _SCENERY_STARTS = 1, 4
_LESSON_SIZE = _FACES_IN_A_LESSON * (
    _USUAL_STARTS + _HARSH_STARTS + _PART_STARTS + _SCENERY_STARTS // 2
)
_VALIDATION_FACES = 600


@dataclass(frozen=True)
class QualityTargets:
    activations: Bytes
    is_fit: Floats
    """(N, 1), 0 or 1."""
    errors: Floats
    """(N, P), in canvas pixels; NaN where there is no face, or the point is missing."""

    def loss(self, results: Floats, rows: slice) -> tuple[float, Floats]:
        """Cross-entropy, plus the gamma deviance, whose minimum is at the log of the mean error."""
        is_fit, errors = self.is_fit[rows], self.errors[rows]
        logits, log_errors = results[:, :1], results[:, 1 : 1 + errors.shape[1]]
        is_known = ~np.isnan(errors)
        log_ratios = np.where(is_known, np.log(errors + 0.05) - log_errors, 0)
        # Linear past this ratio, so that one wild miss cannot swamp a batch.
        capped = np.minimum(log_ratios, 2.5)
        ratios = np.exp(capped)
        deviance = ratios * (1 + log_ratios - capped) - log_ratios - 1
        gradient = np.zeros(results.shape, np.float32)
        entropies, slopes = cross_entropy(logits, is_fit)
        gradient[:, :1] = slopes / len(logits)
        gradient[:, 1 : 1 + errors.shape[1]] = (1 - ratios) / errors.size
        return float(entropies.mean() + deviance.mean()), gradient


class _QualitySamples:
    def __init__(self, training_data: TrainingData, model: Model) -> None:
        self._training_data, self._sampler = training_data, Sampler(model)
        self._scanner = self._sampler if model.detector else None

    def make(self, rng: Random) -> QualityTargets:
        crops = self._training_data.draw(_FACES_IN_A_LESSON, rng)
        return self.targets(crops, self._training_data.negatives, rng)

    def targets(self, crops: Crops, negatives: Negatives, rng: Random) -> QualityTargets:
        spread = self._training_data.settings.start_spread
        usual = perturbed_starts(crops.poses, _USUAL_STARTS, spread, rng)
        harsh = perturbed_starts(crops.poses, _HARSH_STARTS, _HARSH_SPREAD, rng)
        seen = self._sampler.run(crops.images, np.concatenate([usual, harsh], 1))
        misses = np.abs(seen.shapes - crops.shapes[:, None])
        percent = crops.mean_over_points(
            misses * self._training_data.percent_per_pixel(crops.shapes)
        )
        is_fit = (percent <= self._training_data.scheme.failure_threshold).reshape(-1, 1)
        errors = np.where(crops.labelled[:, None], misses / np.abs(seen.steps), np.nan)
        errors = errors.reshape(len(is_fit), -1)

        scenes = negatives.draw(len(crops) // 2, rng)
        windows = negatives.windows(scenes, _SCENERY_STARTS, self._scanner, rng)
        others = (
            self._sampler.run(scenes, windows),
            self._sampler.run(crops.images, part_starts(crops.poses, _PART_STARTS, rng)),
        )
        activations = activation_rows([seen, *others])
        padding = ((0, len(activations) - len(is_fit)), (0, 0))
        order = rng.permutation(len(activations))
        return QualityTargets(
            activations[order],
            np.pad(is_fit.astype(np.float32), padding)[order],
            np.pad(errors, padding, constant_values=np.nan)[order],
        )


def _calibration(results: Floats, targets: QualityTargets) -> tuple[Floats, Floats]:
    """A scale and shift for each result: the network is surer on the faces that it trained on."""
    logits, is_fit = results[:, 0].astype(float), targets.is_fit[:, 0]

    def cost(line: Floats) -> float:
        scaled = line[0] * logits + line[1]
        # The pull toward no change matters when the few held-out faces separate perfectly.
        return float(cross_entropy(scaled, is_fit)[0].sum() + 10 * ((line - [1, 0]) ** 2).sum())

    scale, shift = np.ones(results.shape[1]), np.zeros(results.shape[1])
    scale[0], shift[0] = minimize(cost, [1, 0]).x
    if is_fit.any():
        errors = targets.errors[is_fit > 0]
        expected = np.exp(results[is_fit > 0, 1 : 1 + errors.shape[1]])
        shift[1:] = math.log(np.nanmean(errors) / expected[~np.isnan(errors)].mean())
    return scale, shift


def add_quality_head(
    model: Model,
    training_data: TrainingData,
    effort: float,
    rng: Random,
    step: Step,
) -> Model:
    """If the model has a detector, the head also learns to reject the detector's false alarms."""
    stage = model.stages[-1]
    inputs, first_result = stage.layout.wiring.final.inputs, stage.result_count
    hidden = slice(stage.activation_count, stage.activation_count + _HIDDEN_WIDTH)
    results = slice(first_result, first_result + padded(1 + len(model.mean_shape)))
    wiring = Wiring([[Block(inputs, hidden)]], Block(hidden, results), hidden.stop, [inputs])

    generator = _QualitySamples(training_data, model)
    held_out = training_data.validation.spaced(_VALIDATION_FACES)
    validation = generator.targets(held_out, training_data.held_out_negatives, rng)
    step.check_cancelled()
    typical = generator.make(rng).activations
    step.check_cancelled()
    network = Network(wiring, typical, rng, linear=False)
    count = training_data.chunk_count(effort, _LESSON_SIZE)
    descend(
        network,
        prefetched(generator.make, count, rng),
        count,
        validation,
        _LEARNING_RATE,
        step,
    )

    blocks = network.quantised(typical, *_calibration(predict(network, validation), validation))
    judged = replace(stage, blocks=[*stage.blocks, *blocks], quality=first_result)
    return replace(model, stages=[*model.stages[:-1], judged])
