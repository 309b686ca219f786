"""Learns the detector: a cheap tier for every window, and a better one for those that pass."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scralign_service.learning.arrays import Bytes, Floats, Random, Shapes, as_points
from scralign_service.learning.crops import Crops
from scralign_service.learning.curriculum import Curriculum
from scralign_service.learning.descent import descend, predict
from scralign_service.learning.detector_lessons import BOX_UNIT, LESSON_SIZE, WindowLessons
from scralign_service.learning.layout import (
    PANEL_WIDTH,
    StageLayout,
    view_around,
    wire,
)
from scralign_service.learning.model_file import Detector, Model, Stage, Tier
from scralign_service.learning.network import Network
from scralign_service.learning.quality import add_quality_head
from scralign_service.learning.sampling import Sampler, prefetched, stray_starts
from scralign_service.learning.scenery import SMALLEST_BOX, Scenery, paint_out
from scralign_service.learning.settings import StageSettings
from scralign_service.learning.shapes import bounds

_BOX_PIXELS, _STRIDE = 24, 3
# On the sum of two logits. Backgrounds always hold a few missed faces, which would decide any
# threshold that was fitted to them; this one lets through about one thing in 40 photos.
_THRESHOLD = 4
_ROUNDS, _EFFORT_OF_A_ROUND = 2, 0.5
_LEARNING_RATE = 4e-3
_SCENES_FOR_A_THRESHOLD = 512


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
    model: Model, curriculum: Curriculum, rng: Random, on_progress: Callable[[float], None]
) -> Detector:
    """Paints the unlabelled faces that it finds out of the curriculum's scenery."""
    judge = add_quality_head(model, curriculum, 0.1, rng, lambda _: on_progress(0))
    detector = Detector(_BOX_PIXELS, _STRIDE)
    for number, plan in enumerate(_PLANS):
        window = _window_model(model.mean_shape, plan)
        wiring, sized = window.stages[0].layout.wiring, curriculum.sized_for(window)
        probes = _BOX_PIXELS * window.mean_shape[list(plan.probes)]
        earlier, network = detector.tiers, None
        for round_number in range(_ROUNDS):
            scanner = Sampler(replace(model, detector=detector)) if detector.tiers else None
            teacher = WindowLessons(
                sized, model.mean_shape, Sampler(window), scanner, plan is _PLANS[-1]
            )
            typical, validation = teacher.make(rng).tapes, teacher.validation(rng)
            network = network or Network(wiring, typical, rng, linear=False)
            count = max(4, math.ceil(curriculum.sample_count(_EFFORT_OF_A_ROUND) / LESSON_SIZE))
            before = number * _ROUNDS + round_number

            def on_round(done: float, before: int = before) -> None:
                on_progress((before + done) / (len(_PLANS) * _ROUNDS))

            descend(
                network,
                prefetched(teacher.make, count, rng),
                count,
                validation,
                _LEARNING_RATE,
                on_round,
            )
            blocks = network.quantised(typical, np.array([1] + [BOX_UNIT] * (PANEL_WIDTH - 1)))
            logits = predict(network, validation)[validation.is_face[:, 0] > 0, 0]
            tier = Tier(probes, wiring, blocks, float(logits.min()) - 2)
            detector = replace(detector, tiers=[*earlier, tier])
            if before == 0:
                for scenery in (curriculum.scenery, curriculum.held_out_scenery):
                    _paint_out_unlabelled_faces(scenery, replace(judge, detector=detector), rng)
            if round_number == _ROUNDS - 1:
                tier = _within_budget(
                    replace(model, detector=detector), plan, curriculum.scenery, rng
                )
                detector = replace(detector, tiers=[*earlier, tier])
    return detector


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
    poses = Scenery.windows(scenes, count, None, rng)
    return poses, sampler.scan(scenes, SMALLEST_BOX, poses)


def _paint_out_unlabelled_faces(scenery: Scenery, judge: Model, rng: Random) -> None:
    own, sampler = scenery.images[: scenery.own_count], Sampler(judge)
    for scenes in np.array_split(own, math.ceil(len(own) / 256)):
        seen = sampler.run(scenes, _candidates(scenes, sampler, 4, rng)[0])
        for scene, window in np.argwhere(seen.confidence_logits > 0):
            paint_out(scenes[scene], as_points(seen.shapes[scene, window]))


def _within_budget(model: Model, plan: _TierPlan, scenery: Scenery, rng: Random) -> Tier:
    assert model.detector
    tier = model.detector.tiers[-1]
    scenes = scenery.draw(_SCENES_FOR_A_THRESHOLD, rng)
    logits = _candidates(scenes, Sampler(model), 64, rng)[1]
    cutoff = np.sort(logits, axis=None)[-round(plan.candidates_in_a_scene * len(scenes))]
    return replace(tier, threshold=max(tier.threshold, float(cutoff)))


def with_final_threshold(model: Model, held_out: Crops, rng: Random) -> Model:
    """Lowers the threshold for a model that is unsure of too many of the held-out faces."""
    assert model.detector
    sampler = Sampler(model)
    poses = stray_starts(held_out.poses, 4, 1, rng)
    logits = sampler.scan(held_out.images, max(SMALLEST_BOX, 0.7 * held_out.box_pixels), poses)
    seen = sampler.run(held_out.images, poses)
    is_on_it = np.abs(seen.shapes - held_out.shapes[:, None]).mean(-1) < 0.15 * held_out.box_pixels
    scores = np.where(is_on_it, logits + seen.confidence_logits, -np.inf).max(1)
    threshold = np.clip(np.quantile(scores, 0.03, method="lower") - 1, 0, _THRESHOLD)
    return replace(model, detector=replace(model.detector, threshold=float(threshold)))
