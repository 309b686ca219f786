"""The confidence, presence and expected errors: a small network on the last stage's activations."""

import math
from dataclasses import dataclass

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
from scralign_service.learning.cascade.layout import head_wiring
from scralign_service.learning.export.model_file import Head, Model
from scralign_service.learning.network.descent import cross_entropy, descend, predict
from scralign_service.learning.network.layers import Network
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.crops import Crops
from scralign_service.learning.samples.negatives import Negatives
from scralign_service.learning.samples.training_data import TrainingData

QUALITY_EFFORT = 0.3
_HIDDEN_WIDTH, _WIDE_HIDDEN_WIDTH = 32, 48
_LEARNING_RATE = 2e-3
_FACES_IN_A_CHUNK = 256
# For each face: starts as in training, and starts that often fail.
_USUAL_STARTS, _HARSH_STARTS = 3, 2
_HARSH_SPREAD, _ANY_WAY_UP = 2.2, 0.3
# Boxes on the parts of one face in this many, and on a scene for each face.
_FACES_FOR_PARTS, _PART_STARTS, _SCENE_STARTS = 4, 3, 3
_CHUNK_SIZE = _FACES_IN_A_CHUNK * (_USUAL_STARTS + _HARSH_STARTS + 1 + _SCENE_STARTS)
# A fit within this many times the failure threshold is poor, but still on the face.
_PRESENT_WITHIN = 2.5
_VALIDATION_FACES = 600


@dataclass(frozen=True)
class QualityTargets:
    activations: Bytes
    is_fit: Floats
    """(N, 1), 0 or 1."""
    errors: Floats
    """(N, P), in canvas pixels; NaN where there is no face, or the point is missing."""
    is_present: Floats
    """(N, 1), 0 or 1; or (N, 0) for a model with no presence."""

    def loss(self, results: Floats, rows: slice) -> tuple[float, Floats]:
        """Cross-entropy, plus the gamma deviance, whose minimum is at the log of the mean error."""
        errors, end = self.errors[rows], 1 + self.errors.shape[1]
        is_known = ~np.isnan(errors)
        log_ratios = np.where(is_known, np.log(errors + 0.05) - results[:, 1:end], 0)
        # Linear past this ratio, so that one wild miss cannot swamp a batch.
        capped = np.minimum(log_ratios, 2.5)
        ratios = np.exp(capped)
        loss = (ratios * (1 + log_ratios - capped) - log_ratios - 1).mean()
        gradient = np.zeros(results.shape, np.float32)
        gradient[:, 1:end] = (1 - ratios) / errors.size
        for first, labels, weight in ((0, self.is_fit[rows], 1), (end, self.is_present[rows], 3)):
            span = slice(first, first + labels.shape[1])
            entropies, slopes = cross_entropy(results[:, span], labels)
            gradient[:, span] = weight * slopes / len(labels)
            loss += weight * entropies.sum() / len(labels)
        return float(loss), gradient


class _QualitySamples:
    def __init__(self, data: TrainingData, model: Model) -> None:
        self._data, self._sampler = data, Sampler(model)
        self._scanner = self._sampler if model.detector else None

    def make(self, rng: Random) -> QualityTargets:
        return self.targets(self._data.draw(_FACES_IN_A_CHUNK, rng), self._data.negatives, rng)

    def targets(self, crops: Crops, negatives: Negatives, rng: Random) -> QualityTargets:
        data = self._data
        usual = perturbed_starts(crops.poses, _USUAL_STARTS, data.settings.start_spread, rng)
        harsh = perturbed_starts(crops.poses, _HARSH_STARTS, _HARSH_SPREAD, rng)
        turns = rng.uniform(0.5, 1.5, len(crops)) * (rng.random(len(crops)) < _ANY_WAY_UP)
        harsh[:, 0, 0] = np.where(
            turns, usual[:, 0, 0] * np.exp(1j * np.pi * turns), harsh[:, 0, 0]
        )
        harsh[:, 0, 1] = np.where(turns, usual[:, 0, 1], harsh[:, 0, 1])
        seen = self._sampler.run(crops.images, np.concatenate([usual, harsh], 1))
        misses = np.abs(seen.shapes - crops.shapes[:, None])
        percent = crops.mean_over_points(misses * data.percent_per_pixel(crops)).reshape(-1, 1)
        is_within = percent <= data.scheme.failure_threshold * np.array([1, _PRESENT_WITHIN])
        errors = np.where(crops.labelled[:, None], misses / np.abs(seen.steps), np.nan)
        errors = errors.reshape(len(percent), -1)

        scenes, few = negatives.draw(len(crops), rng), crops.spaced(len(crops) // _FACES_FOR_PARTS)
        parts = part_starts(few.images, few.poses, _PART_STARTS, self._scanner, rng)
        others = (
            self._sampler.run(scenes, negatives.windows(scenes, _SCENE_STARTS, self._scanner, rng)),
            self._sampler.run(few.images, parts),
        )
        activations = activation_rows([seen, *others])
        padding = ((0, len(activations) - len(percent)), (0, 0))
        order = rng.permutation(len(activations))
        labels = np.pad(is_within.astype(np.float32), padding)[order]
        errors = np.pad(errors, padding, constant_values=np.nan)[order]
        # Format 1 has no place for a presence, so only a model that needs format 2 gets one.
        is_present = labels[:, 1 : 1 + bool(data.attributes)]
        return QualityTargets(activations[order], labels[:, :1], errors, is_present)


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
        span = slice(1, 1 + errors.shape[1])
        expected = np.exp(results[is_fit > 0, span])
        shift[span] = math.log(np.nanmean(errors) / expected[~np.isnan(errors)].mean())
    return scale, shift


def add_quality_head(
    model: Model, data: TrainingData, effort: float, rng: Random, step: Step
) -> Model:
    """If the model has a detector, the head also learns to reject the detector's false alarms."""
    stage, points = model.stages[-1], len(model.mean_shape)
    offsets = {Head.CONFIDENCE: 0, Head.EXPECTED_ERRORS: 1}
    inputs, width = stage.layout.wiring.final.inputs, _HIDDEN_WIDTH
    if data.attributes:
        offsets[Head.PRESENCE] = 1 + points
        inputs, width = stage.layout.wiring.features, _WIDE_HIDDEN_WIDTH
    count = points + len(offsets) - 1
    wiring = head_wiring([(inputs, width)], stage.activation_count, stage.result_count, count)

    samples = _QualitySamples(data, model)
    held_out = data.validation.spaced(_VALIDATION_FACES)
    validation = samples.targets(held_out, data.held_out_negatives, rng)
    step.check_cancelled()
    typical = samples.make(rng).activations
    step.check_cancelled()
    network = Network(wiring, typical, rng, linear=False)
    count = data.chunk_count(effort, _CHUNK_SIZE)
    descend(network, prefetched(samples.make, count, rng), count, validation, _LEARNING_RATE, step)
    scale, shift = _calibration(predict(network, validation), validation)
    blocks = network.quantised(typical, scale, shift, bits=data.settings.weight_bits)
    return model.with_heads(blocks, offsets)
