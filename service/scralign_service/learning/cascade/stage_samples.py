"""What one stage learns: from where the stages before it end up, the move to the truth."""

import math
from dataclasses import dataclass

import numpy as np

from scralign_service.learning.arrays import Bytes, Floats, Random, Shapes, as_points
from scralign_service.learning.augment.sampling import Sampler, perturbed_starts
from scralign_service.learning.export.model_file import Model
from scralign_service.learning.samples.crops import Crops
from scralign_service.learning.samples.training_data import TrainingData

CHUNK_SIZE = 3072
# Further starts on a face are cheap, but a large data set has new faces to show instead.
_STARTS_FOR_A_FACE, _STARTS_AMONG_MANY, _MANY_FACES = 12, 6, 20_000
_VALIDATION_SAMPLES = 1500
_RESIDUAL_GROWTH = (1.0, 1.5)


@dataclass(frozen=True)
class Moves:
    activations: Bytes
    moves: Shapes
    """(N, P), in units of `unit` canvas pixels."""
    percent: Floats
    """(N, P): the error that one such unit makes; 0 for a missing point, whose move is a guess."""

    def loss(self, results: Floats, rows: slice) -> tuple[float, Floats]:
        """The normalised mean error itself."""
        moves, percent = self.moves[rows], self.percent[rows]
        misses = results.astype(np.float32).view(np.complex64)[:, : moves.shape[1]] - moves
        distances = np.abs(misses)
        gradient = np.zeros(results.shape, np.float32)
        pull = percent / (moves.size * (distances + 1e-3))
        gradient.view(np.complex64)[:, : moves.shape[1]] = misses * pull
        return float((distances * percent).mean()), gradient


class StageSamples:
    def __init__(self, training_data: TrainingData, model: Model, rng: Random) -> None:
        """The model's last stage is the one to train, and has no weights."""
        self._training_data, self._sampler = training_data, Sampler(model)
        self._handover = training_data.settings.handover if len(model.stages) > 1 else 0
        self.unit = 1.0
        crops = training_data.validation
        count = math.ceil(_VALIDATION_SAMPLES / len(crops))
        starts = perturbed_starts(crops.poses, count, training_data.settings.start_spread, rng)
        states = self._sampler.advance(crops.images, starts)
        # Networks learn best when their targets are about 1.
        first = self._moves(crops, states, rng)
        self.unit = max(float(np.abs(as_points(first.moves[first.percent > 0])).mean()), 0.01)
        self.validation = self._moves(crops, states, rng)

    def make(self, rng: Random) -> Moves:
        is_large = len(self._training_data.training) >= _MANY_FACES
        count = _STARTS_AMONG_MANY if is_large else _STARTS_FOR_A_FACE
        crops = self._training_data.draw(CHUNK_SIZE // count, rng)
        borrowed = min(round(count * self._handover), count - 1)
        spread = self._training_data.settings.start_spread
        starts = perturbed_starts(crops.poses, count - borrowed, spread, rng)
        states = self._sampler.advance(crops.images, starts)

        # Earlier stages half remember these faces, so their residuals here are too small and too
        # predictable. Another face's residual, enlarged, is more like an unseen face's.
        truth = crops.shapes[:, None, None]
        residuals = (states - truth).reshape(-1, *states.shape[2:])
        size = (len(crops), borrowed)
        growth = rng.uniform(*_RESIDUAL_GROWTH, (*size, 1, 1)).astype(np.float32)
        others = truth + growth * residuals[rng.integers(len(residuals), size=size)]
        return self._moves(crops, np.concatenate([states, others], 1), rng)

    def _moves(self, crops: Crops, states: Shapes, rng: Random) -> Moves:
        seen = self._sampler.observe(crops.images, states)
        steps = seen.steps * np.float32(self.unit)
        moves = (crops.shapes[:, None] - seen.shapes) / steps
        percent = np.abs(steps) * self._training_data.percent_per_pixel(crops)
        percent = percent * (crops.labelled / np.float32(crops.labelled.mean()))[:, None]
        order = rng.permutation(steps.size)
        moves, percent = moves.reshape(steps.size, -1), percent.reshape(steps.size, -1)
        return Moves(seen.activations.reshape(steps.size, -1)[order], moves[order], percent[order])
