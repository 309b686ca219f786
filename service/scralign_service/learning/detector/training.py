"""Learns the detector: a cheap tier for every window, and a better one for those that pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scralign_service.learning.arrays import Bytes, Floats, Random, Shapes, as_points
from scralign_service.learning.augment.sampling import Sampler, perturbed_starts, prefetched
from scralign_service.learning.cascade.layout import (
    PANEL_WIDTH,
    StageLayout,
    view_around,
    wire,
)
from scralign_service.learning.cascade.quality import add_quality_head
from scralign_service.learning.detector.samples import BOX_UNIT, LESSON_SIZE, WindowSamples
from scralign_service.learning.export.model_file import Detector, Model, Stage, Tier
from scralign_service.learning.network.descent import descend, predict
from scralign_service.learning.network.layers import Network
from scralign_service.learning.network.quantisation import QuantisedBlock
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.crops import Crops
from scralign_service.learning.samples.negatives import SMALLEST_BOX, Negatives
from scralign_service.learning.samples.training_data import TrainingData
from scralign_service.learning.settings import StageSettings
from scralign_service.learning.shapes import bounds, corners

_BOX_PIXELS, _STRIDE = 24, 3
# On the sum of two logits. Backgrounds always hold a few missed faces, which would decide any
# threshold that was fitted to them; this one lets through about one thing in 40 photos.
_THRESHOLD = 4
JUDGE_EFFORT, _EFFORT_OF_A_ROUND = 0.1, 0.5
# Of the judge and the four rounds.
_TIME_SHARES = (2, 3, 2, 2, 2)
_LEARNING_RATE = 4e-3
_SCENES_FOR_A_THRESHOLD, _SCENES_IN_A_SEARCH = 512, 256


@dataclass(frozen=True)
class _TierPlan:
    probes: Sequence[int]
    """Of a 3x3 grid over the mean shape."""
    widths: StageSettings
    candidates_in_a_scene: float
    """The threshold lets this many false alarms through, which bounds the next step's time."""


_PLANS = (
    _TierPlan([4], StageSettings(local_width=32, group_width=0), 16),
    _TierPlan(
        range(9), StageSettings(local_width=32, group_width=0, global_width=64, shortcut=False), 0.8
    ),
)


def train_detector(
    model: Model, training_data: TrainingData, rng: Random, step: Step
) -> tuple[list[Tier], list[Floats]]:
    """The tiers, and the unlabelled faces found in the negatives and in the held-out negatives.

    Each tier has two rounds, so that it learns from its own false alarms in the second.
    """
    judging, *rounds = step.parts(_TIME_SHARES)
    # This head is thrown away, so its losses are no part of the curves.
    judge = add_quality_head(model, training_data, JUDGE_EFFORT, rng, Step(judging))
    cheap, thorough = (_TierTraining(model, plan, rng) for plan in _PLANS)
    training_data = training_data.sized_for(cheap.window, step)

    judge = _with_tiers(judge, [cheap.learn(training_data, [], rounds[0])])
    unlabelled = [
        _unlabelled_faces(negatives, judge, rng, step)
        for negatives in (training_data.negatives, training_data.held_out_negatives)
    ]
    training_data = training_data.without(unlabelled)
    cheap.learn(training_data, [], rounds[1])
    first = cheap.within_budget(training_data.negatives, [], step)

    for part in rounds[2:]:
        thorough.learn(training_data, [first], part)
    return [first, thorough.within_budget(training_data.negatives, [first], step)], unlabelled


def assemble_detector(
    mean: Shapes, networks: Sequence[Sequence[QuantisedBlock]], thresholds: Sequence[float]
) -> Detector:
    tiers = zip(_PLANS, networks, thresholds, strict=True)
    return Detector(_BOX_PIXELS, _STRIDE, [_tier(mean, *each) for each in tiers])


class _TierTraining:
    def __init__(self, model: Model, plan: _TierPlan, rng: Random) -> None:
        self._model, self._plan, self._rng = model, plan, rng
        self.window = _window_model(model.mean_shape, plan)
        self._network: Network | None = None
        self._tiers: list[Tier] = []
        """This tier, once it has had a round."""

    def learn(self, training_data: TrainingData, earlier: list[Tier], step: Step) -> Tier:
        """One more round. The tier that it returns lets every held-out face through."""
        rng, mean, so_far = self._rng, self._model.mean_shape, earlier + self._tiers
        scanner = Sampler(_with_tiers(self._model, so_far)) if so_far else None
        corrects_box = self._plan is _PLANS[-1]
        generator = WindowSamples(training_data, mean, Sampler(self.window), scanner, corrects_box)
        typical, validation = generator.make(rng).activations, generator.validation(rng)
        wiring = self.window.stages[0].layout.wiring
        network = self._network = self._network or Network(wiring, typical, rng, linear=False)
        count = training_data.chunk_count(_EFFORT_OF_A_ROUND, LESSON_SIZE)
        descend(
            network, prefetched(generator.make, count, rng), count, validation, _LEARNING_RATE, step
        )

        blocks = network.quantised(typical, np.array([1] + [BOX_UNIT] * (PANEL_WIDTH - 1)))
        logits = predict(network, validation)[validation.is_face[:, 0] > 0, 0]
        self._tiers = [_tier(mean, self._plan, blocks, float(logits.min()) - 2)]
        return self._tiers[0]

    def within_budget(self, negatives: Negatives, earlier: list[Tier], step: Step) -> Tier:
        (tier,), sampler = self._tiers, Sampler(_with_tiers(self._model, earlier + self._tiers))
        scenes = negatives.draw(_SCENES_FOR_A_THRESHOLD, self._rng)
        logits = _candidates(scenes, sampler, 64, self._rng)[1]
        step.check_cancelled()
        cutoff = np.sort(logits, axis=None)[-round(self._plan.candidates_in_a_scene * len(scenes))]
        return replace(tier, threshold=max(tier.threshold, float(cutoff)))


def _tier(
    mean: Shapes, plan: _TierPlan, blocks: Sequence[QuantisedBlock], threshold: float
) -> Tier:
    window = _window_model(mean, plan)
    probes = _BOX_PIXELS * window.mean_shape[list(plan.probes)]
    return Tier(probes, window.stages[0].layout.wiring, blocks, threshold)


def _with_tiers(model: Model, tiers: Sequence[Tier]) -> Model:
    return replace(model, detector=Detector(_BOX_PIXELS, _STRIDE, tiers))


def _window_model(mean: Shapes, plan: _TierPlan) -> Model:
    """A window's probes as a stage's, so that the runtime can describe any box as a scan would."""
    centre, size = bounds(mean)
    across, down = (
        np.clip(0.3 * side, 0.15, 0.6) * np.array([-1, 0, 1]) for side in (size.real, size.imag)
    )
    centre = complex(*np.clip([centre.real, centre.imag], -0.6, 0.6))
    grid = (centre + across + 1j * down[:, None]).ravel().astype(np.complex64)

    wiring, shape_code = wire(
        plan.widths, [len(plan.probes)], len(grid), is_sparse=True, reads_shape=False
    )
    wiring = replace(wiring, final=replace(wiring.final, outputs=slice(0, PANEL_WIDTH)))
    layout = StageLayout(
        view_around(_BOX_PIXELS, 9, grid), False, [(n, 0) for n in plan.probes], shape_code, wiring
    )
    return Model("gradient", grid, stages=[Stage(layout)])


def _candidates(scenes: Bytes, sampler: Sampler, count: int, rng: Random) -> tuple[Shapes, Floats]:
    poses = Negatives.windows(scenes, count, None, rng)
    return poses, sampler.scan(scenes, SMALLEST_BOX, poses)


def _unlabelled_faces(negatives: Negatives, judge: Model, rng: Random, step: Step) -> Floats:
    """In the data set's own photos, as `Negatives.without` takes them."""
    own, sampler, found = negatives.images[: negatives.own_count], Sampler(judge), []
    for first in range(0, len(own), _SCENES_IN_A_SEARCH):
        scenes = own[first : first + _SCENES_IN_A_SEARCH]
        seen = sampler.run(scenes, _candidates(scenes, sampler, 4, rng)[0])
        is_face = seen.confidence_logits > 0
        points, rows = as_points(seen.shapes[is_face]), first + np.nonzero(is_face)[0]
        found.append(np.column_stack([rows, corners(points)]))
        step.check_cancelled()
    return np.concatenate(found)


def with_final_threshold(model: Model, held_out: Crops, rng: Random, step: Step) -> Model:
    """Lowers the threshold for a model that is unsure of too many of the held-out faces."""
    assert model.detector
    sampler = Sampler(model)
    poses = perturbed_starts(held_out.poses, 4, 1, rng)
    logits = sampler.scan(held_out.images, max(SMALLEST_BOX, 0.7 * held_out.box_pixels), poses)
    step.check_cancelled()
    seen = sampler.run(held_out.images, poses)
    misses = held_out.mean_over_points(np.abs(seen.shapes - held_out.shapes[:, None]))
    is_on_it = misses < 0.15 * held_out.box_pixels
    scores = np.where(is_on_it, logits + seen.confidence_logits, -np.inf).max(1)
    threshold = np.clip(np.quantile(scores, 0.03, method="lower") - 1, 0, _THRESHOLD)
    return replace(model, detector=replace(model.detector, threshold=float(threshold)))
