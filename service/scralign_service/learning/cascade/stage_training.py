"""Fits one more stage onto a cascade."""

import math
from collections.abc import Sequence

from scralign_service.learning.arrays import Random
from scralign_service.learning.augment.sampling import prefetched
from scralign_service.learning.cascade.layout import Wiring
from scralign_service.learning.cascade.stage_samples import CHUNK_SIZE, StageSamples
from scralign_service.learning.export.model_file import Model
from scralign_service.learning.network.descent import descend
from scralign_service.learning.network.layers import Network
from scralign_service.learning.network.quantisation import QuantisedBlock
from scralign_service.learning.network.ridge import fit_ridge
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.training_data import TrainingData
from scralign_service.learning.settings import Settings

_DROPOUT = 0.1
# Least squares uses each sample fully, where a descent takes one small step for it.
RIDGE_SAMPLE_SHARE = 0.2


def train_stage(
    model: Model,
    training_data: TrainingData,
    rng: Random,
    step: Step,
) -> tuple[list[QuantisedBlock], float]:
    """Weights for the model's last stage, and the validation error after it from perturbed
    starts."""
    settings, layout = training_data.settings, model.stages[-1].layout
    generator = StageSamples(training_data.sized_for(model, step), model, rng)
    step.check_cancelled()
    samples = training_data.sample_count(settings.stages[len(model.stages) - 1].effort)

    if settings.regressor == "dense":
        count = math.ceil(samples * RIDGE_SAMPLE_SHARE / CHUNK_SIZE)
        chunks = prefetched(generator.make, count, rng)
        block, error = fit_ridge(
            layout.wiring.final, chunks, count, generator.validation, generator.unit, step
        )
        return [block], error

    return _descend(layout.wiring, (), generator, samples, settings, rng, step)


def tune_stage(
    model: Model, start: Sequence[QuantisedBlock], data: TrainingData, rng: Random, step: Step
) -> tuple[list[QuantisedBlock], float]:
    """As `train_stage`, but from the weights `start`."""
    generator = StageSamples(data, model, rng)
    step.check_cancelled()
    wiring = model.stages[-1].layout.wiring
    return _descend(wiring, start, generator, data.sample_count(1), data.settings, rng, step)


def _descend(
    wiring: Wiring,
    start: Sequence[QuantisedBlock],
    generator: StageSamples,
    samples: float,
    settings: Settings,
    rng: Random,
    step: Step,
) -> tuple[list[QuantisedBlock], float]:
    count = math.ceil(samples / CHUNK_SIZE)
    typical = generator.make(rng).activations
    dropout = 0 if settings.linear else _DROPOUT
    network = Network(wiring, typical, rng, linear=settings.linear, dropout=dropout)
    if start:
        network.load(start, generator.unit)
    step.check_cancelled()
    chunks = prefetched(generator.make, count, rng)
    error = descend(network, chunks, count, generator.validation, settings.learning_rate, step)
    return network.quantised(typical, generator.unit, bits=settings.weight_bits), error
