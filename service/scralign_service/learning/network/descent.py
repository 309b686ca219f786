"""Gradient descent on a stream of fresh samples, stopped early by a validation set."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import Protocol

import numpy as np
from scipy.special import expit

from scralign_service.learning.arrays import Bytes, Floats
from scralign_service.learning.errors import TrainingError
from scralign_service.learning.network.layers import Network
from scralign_service.learning.network.optimiser import RotatedAdam
from scralign_service.learning.progress import Step

_SMALLEST_BATCH, _LARGEST_BATCH, _ENOUGH_STEPS = 128, 512, 2000
_WARM_UP = 0.05
# Before these chunks. What layers feed each other changes quickly at first, then hardly at all.
_AXIS_UPDATES = (0, 2, 8, 32, 96, 256, 640)
_CHECKS = 12
# Validation checks in a row without a new best, after which the descent stops.
_PATIENCE = 6


class Chunk(Protocol):
    """Inputs, and how wrong a network's results for them are."""

    @property
    def activations(self) -> Bytes: ...

    def loss(self, results: Floats, rows: slice) -> tuple[float, Floats]:
        """The mean loss over those rows, and its gradient."""


def cross_entropy(logits: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """Each logit's loss against its label of 0 or 1, and that loss's gradient."""
    return np.logaddexp(0, logits) - labels * logits, expit(logits) - labels


def batch_size(samples: float) -> int:
    """A step costs as much as 200 samples, so a long descent takes larger batches."""
    batches = round(samples / (_ENOUGH_STEPS * _SMALLEST_BATCH))
    return min(_SMALLEST_BATCH * max(1, batches), _LARGEST_BATCH)


def _batches(chunk: Chunk, size: int = _LARGEST_BATCH) -> list[slice]:
    """Of nearly equal sizes."""
    count = len(chunk.activations)
    size = math.ceil(count / max(1, round(count / size)))
    return [slice(row, row + size) for row in range(0, count, size)]


def predict(network: Network, chunk: Chunk) -> Floats:
    return np.concatenate([network.forward(chunk.activations[rows]) for rows in _batches(chunk)])


def descend(
    network: Network,
    chunks: Iterable[Chunk],
    chunk_count: int,
    validation: Chunk,
    peak_rate: float,
    step: Step,
) -> float:
    """Leaves the network with the parameters that did best on `validation`; returns that loss."""
    optimiser = RotatedAdam(network)

    def validate() -> float:
        return validation.loss(predict(network, validation), slice(None))[0]

    def learn(chunk: Chunk, rows: slice, done: float) -> float:
        loss, gradient = chunk.loss(network.forward(chunk.activations[rows], training=True), rows)
        if not loss < 1000 * untrained:
            raise TrainingError(f"the loss diverged to {loss:.3g}: lower settings.learning_rate")
        network.backward(gradient)
        optimiser.step(peak_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))
        step(done)
        return loss

    untrained, losses = validate(), []
    best_loss, best, stale, checks = math.inf, network.parameters.copy(), 0, 0
    for index, chunk in enumerate(chunks):
        if index in _AXIS_UPDATES:
            optimiser.find_axes(chunk.activations, step)
        batches = _batches(chunk, batch_size(chunk_count * len(chunk.activations)))
        for position, rows in enumerate(batches):
            done = (index + (position + 0.5) / len(batches)) / chunk_count
            losses.append(learn(chunk, rows, done))
        if (due := (index + 1) * _CHECKS // chunk_count) > checks:
            checks, loss, stale = due, validate(), stale + 1
            step.on_losses(fmean(losses), loss)
            losses.clear()
            if loss < best_loss:
                best_loss, best, stale = loss, network.parameters.copy(), 0
            if stale == _PATIENCE:
                break
    network.parameters[:] = best
    return best_loss
