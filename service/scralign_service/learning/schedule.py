"""A job's steps, and the seconds that each should take.

The constants were measured on two cores. Only their ratios matter, since the estimate of the time
left goes by the job's own pace.
"""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from scralign_service.learning.cascade.attributes import ATTRIBUTE_EFFORT
from scralign_service.learning.cascade.layout import StageLayout
from scralign_service.learning.cascade.quality import QUALITY_EFFORT
from scralign_service.learning.cascade.stage_training import RIDGE_SAMPLE_SHARE
from scralign_service.learning.data import Sample
from scralign_service.learning.detector.training import SCREEN_EFFORT
from scralign_service.learning.network.descent import batch_size
from scralign_service.learning.network.optimiser import MAX_ROTATED_INPUTS
from scralign_service.learning.network.ridge import TRIALS
from scralign_service.learning.settings import Settings
from scralign_service.learning.task import Task

READING, SIGN_TABLE = "Reading images", "Sign table"
DETECTOR, CONFIDENCE, EVALUATING = "Detector", "Confidence", "Evaluating"
ATTRIBUTES, FINE_TUNING = "Depth, visibility and measures", "Fine-tuning"

_PIXELS_IN_A_BYTE = 5
_MULTIPLY_ADD = 2.4e-11
_DESCRIPTOR = {"gradient": 1.1e-7, "basift": 3e-7, "sift": 7e-7}


def stage_name(number: int) -> str:
    return f"Stage {number}"


def reading_seconds(samples: Iterable[Sample], backgrounds: Iterable[Path] = ()) -> float:
    """A background's size is not known yet, so its pixels are guessed from its bytes."""
    pixels = list({each.image: math.prod(each.size) for each in samples}.values())
    pixels += [_PIXELS_IN_A_BYTE * path.stat().st_size for path in backgrounds]
    return sum(5e-4 + 4e-9 * count for count in pixels)


def expected_seconds(
    task: Task, layouts: Sequence[StageLayout], reading: float
) -> dict[str, float]:
    settings = task.settings
    samples = settings.sample_count(len(task.training))
    seconds = {READING: reading}
    evaluating = {EVALUATING: reading_seconds(task.validation.samples)}
    if task.start:
        return seconds | {FINE_TUNING: _stage(layouts, samples, settings)} | evaluating
    if settings.feature == "basift":
        seconds[SIGN_TABLE] = 2.5
    for number, stage in enumerate(settings.stages, 1):
        seconds[stage_name(number)] = _stage(layouts[:number], samples * stage.effort, settings)
    aligning = _sampling(layouts, settings) / 2
    if settings.detector:
        windows = samples * sum(tier.effort for tier in settings.tiers)
        seconds[DETECTOR] = 1.5 + 2.5e-5 * windows + aligning * (25_000 + SCREEN_EFFORT * samples)
    seconds[CONFIDENCE] = aligning * (30_000 + QUALITY_EFFORT * samples)
    if task.attributes:
        seconds[ATTRIBUTES] = aligning * (10_000 + 2 * ATTRIBUTE_EFFORT * samples)
    return seconds | evaluating


def _stage(layouts: Sequence[StageLayout], samples: float, settings: Settings) -> float:
    shapes = [block.shape for block in layouts[-1].wiring.blocks]
    sampling = _sampling(layouts, settings)
    if settings.regressor == "dense":
        inputs, samples = shapes[0][0], RIDGE_SAMPLE_SHARE * samples
        setting_up, learning = TRIALS * _MULTIPLY_ADD * inputs**3 / 5, _MULTIPLY_ADD * inputs**2 / 2
    else:
        weights = sum(inputs * outputs for inputs, outputs in shapes)
        # The optimiser turns each batch's gradient to the principal axes, and its step back.
        turning = sum(2 * n * n * outputs for n, outputs in shapes if n <= MAX_ROTATED_INPUTS)
        setting_up, learning = (
            3e-6 * weights,
            _MULTIPLY_ADD * (3.6 * weights + turning / batch_size(samples)),
        )
    # Other threads make the samples while one learns.
    return setting_up + 12_000 * sampling + samples * max(learning, (learning + sampling) / 2)


def _sampling(layouts: Sequence[StageLayout], settings: Settings) -> float:
    """To augment a face and run these stages on it, for each sample."""
    pixels = max(layout.view.box_pixels for layout in layouts) ** 2
    probes = sum(len(layout.probes) for layout in layouts)
    return 1e-5 + 2.5e-9 * pixels + _DESCRIPTOR[settings.feature] * probes
