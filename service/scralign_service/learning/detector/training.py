"""Learns the detector: a cheap tier for every window, and better ones for those that pass."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scralign._runtime import PANEL_WIDTH
from scralign_service.learning.arrays import Bytes, Floats, Random, Shapes, as_points
from scralign_service.learning.augment.sampling import Sampler, prefetched
from scralign_service.learning.cascade.layout import (
    StageLayout,
    view_around,
    wire,
)
from scralign_service.learning.cascade.quality import add_quality_head
from scralign_service.learning.detector.samples import BOX_UNIT, CHUNK_SIZE, WindowSamples
from scralign_service.learning.export.model_file import Detector, Model, Stage, Tier
from scralign_service.learning.network.descent import descend, predict
from scralign_service.learning.network.layers import Network
from scralign_service.learning.network.quantisation import QuantisedBlock
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.negatives import SMALLEST_BOX, Negatives
from scralign_service.learning.samples.training_data import TrainingData
from scralign_service.learning.settings import StageSettings, TierSettings
from scralign_service.learning.shapes import bounds, corners

_BOX_PIXELS, _STRIDE = 24, 3
SCREEN_EFFORT, _EFFORT_OF_A_ROUND = 0.1, 0.5
# The head that finds unlabelled faces is thrown away, and needs no more samples than this.
_MOST_SCREEN_SAMPLES = 150_000
_LEARNING_RATE = 4e-3
_SCENES_FOR_A_THRESHOLD, _SCENES_IN_A_SEARCH = 512, 256
# Of a grid of 3x3 over the mean shape, and then one of 2x2 between its points.
_PROBES = {1: [4], 4: [9, 10, 11, 12], 9: list(range(9)), 13: list(range(13))}


def train_detector(
    model: Model, data: TrainingData, rng: Random, step: Step
) -> tuple[list[Tier], list[Floats]]:
    """The tiers, and the unlabelled faces found in the negatives and in the held-out negatives.

    Each tier has two rounds, so that it learns from its own false alarms in the second.
    """
    plans = data.settings.tiers
    screening, *rounds = step.parts([1, *(plan.effort for plan in plans for _ in range(2))])
    effort = min(SCREEN_EFFORT, _MOST_SCREEN_SAMPLES / data.sample_count(1))
    # Its losses are no part of the curves.
    screen = add_quality_head(model, data, effort, rng, Step(screening))
    small = data.sized_for(_window_model(model.mean_shape, plans[0]), step)

    tiers: list[Tier] = []
    for plan, first, second in zip(plans, rounds[::2], rounds[1::2], strict=True):
        training = _TierTraining(model, plan, small, rng, is_last=len(tiers) == len(plans) - 1)
        rough = training.learn(data, tiers, first)
        if not tiers:
            unlabelled = [
                _unlabelled_faces(negatives, _with_tiers(screen, [rough]), rng, step)
                for negatives in (data.negatives, data.held_out_negatives)
            ]
            data = data.without(unlabelled)
        training.learn(data, tiers, second)
        tiers.append(training.within_budget(data.negatives, tiers, step))
    return tiers, unlabelled


def assemble_detector(
    mean: Shapes,
    plans: Sequence[TierSettings],
    networks: Sequence[Sequence[QuantisedBlock]],
    thresholds: Sequence[float],
) -> Detector:
    tiers = zip(plans, networks, thresholds, strict=True)
    return Detector(_BOX_PIXELS, _STRIDE, [_tier(mean, *each) for each in tiers])


class _TierTraining:
    def __init__(
        self, model: Model, plan: TierSettings, small: TrainingData, rng: Random, *, is_last: bool
    ) -> None:
        self._model, self._plan, self._small, self._rng = model, plan, small, rng
        self._window, self._is_last = _window_model(model.mean_shape, plan), is_last
        self._network: Network | None = None
        self._tiers: list[Tier] = []
        """This tier, once it has had a round."""

    def learn(self, data: TrainingData, earlier: list[Tier], step: Step) -> Tier:
        """One more round. The tier that it returns lets nearly every held-out face through."""
        rng, mean, so_far = self._rng, self._model.mean_shape, earlier + self._tiers
        scanner = Sampler(_with_tiers(self._model, so_far)) if so_far else None
        window = Sampler(self._window)
        samples = WindowSamples(data, self._small, mean, window, scanner, self._is_last)
        typical, validation = samples.make(rng).activations, samples.validation(rng)
        wiring = self._window.stages[0].layout.wiring
        network = self._network = self._network or Network(wiring, typical, rng, linear=False)
        count = data.chunk_count(_EFFORT_OF_A_ROUND * self._plan.effort, CHUNK_SIZE)
        chunks = prefetched(samples.make, count, rng)
        descend(network, chunks, count, validation, _LEARNING_RATE, step)

        units = np.array([1] + [BOX_UNIT] * (PANEL_WIDTH - 1))
        blocks = network.quantised(typical, units, bits=data.settings.weight_bits)
        logits = predict(network, validation)[validation.is_face[:, 0] > 0, 0]
        self._tiers = [_tier(mean, self._plan, blocks, float(np.quantile(logits, 0.002)) - 2)]
        return self._tiers[0]

    def within_budget(self, negatives: Negatives, earlier: list[Tier], step: Step) -> Tier:
        (tier,), sampler = self._tiers, Sampler(_with_tiers(self._model, earlier + self._tiers))
        scenes = negatives.draw(_SCENES_FOR_A_THRESHOLD, self._rng)
        logits = _candidates(scenes, sampler, 64 + 3 * round(self._plan.false_alarms), self._rng)[1]
        step.check_cancelled()
        cutoff = np.sort(logits, axis=None)[-math.ceil(self._plan.false_alarms * len(scenes))]
        return replace(tier, threshold=max(tier.threshold, float(cutoff)))


def _tier(
    mean: Shapes, plan: TierSettings, blocks: Sequence[QuantisedBlock], threshold: float
) -> Tier:
    window = _window_model(mean, plan)
    probes = _BOX_PIXELS * window.mean_shape[_PROBES[plan.probes]]
    return Tier(probes, window.stages[0].layout.wiring, blocks, threshold)


def _with_tiers(model: Model, tiers: Sequence[Tier]) -> Model:
    return replace(model, detector=Detector(_BOX_PIXELS, _STRIDE, tiers))


def _window_model(mean: Shapes, plan: TierSettings) -> Model:
    """A window's probes as a stage's, so that the runtime can describe any box as a scan would."""
    centre, size = bounds(mean)
    across, down = (
        np.clip(0.3 * side, 0.15, 0.6) * np.array([-1, 0, 1]) for side in (size.real, size.imag)
    )
    centre = complex(*np.clip([centre.real, centre.imag - plan.lift], -0.6, 0.6))
    outer, inner = across + 1j * down[:, None], 0.6 * (across[::2] + 1j * down[::2, None])
    grid = (centre + np.r_[outer.ravel(), inner.ravel()]).astype(np.complex64)

    widths = StageSettings(
        local_width=plan.local_width, group_width=0, global_width=plan.global_width, shortcut=False
    )
    wiring, shape_code = wire(widths, [plan.probes], len(grid), is_sparse=True, reads_shape=False)
    wiring = replace(wiring, final=replace(wiring.final, outputs=slice(0, PANEL_WIDTH)))
    layout = StageLayout(
        view_around(_BOX_PIXELS, 9, grid),
        False,
        [(n, 0) for n in _PROBES[plan.probes]],
        shape_code,
        wiring,
    )
    return Model("gradient", grid, stages=[Stage(layout)])


def _candidates(scenes: Bytes, sampler: Sampler, count: int, rng: Random) -> tuple[Shapes, Floats]:
    poses = Negatives.windows(scenes, count, None, rng)
    return poses, sampler.scan(scenes, SMALLEST_BOX, poses)


def _unlabelled_faces(negatives: Negatives, screen: Model, rng: Random, step: Step) -> Floats:
    """In the data set's own photos, as `Negatives.without` takes them."""
    sampler, found = Sampler(screen), []
    for first in range(0, negatives.own_count, _SCENES_IN_A_SEARCH):
        scenes = negatives.images[np.arange(negatives.own_count)[first:][:_SCENES_IN_A_SEARCH]]
        seen = sampler.run(scenes, _candidates(scenes, sampler, 4, rng)[0])
        is_face = seen.presence_logits > 0
        points, rows = as_points(seen.shapes[is_face]), first + np.nonzero(is_face)[0]
        found.append(np.column_stack([rows, corners(points)]))
        step.check_cancelled()
    return np.concatenate(found)
