"""How sure a window and its fit must be, together, for a face to be reported."""

from dataclasses import replace

import numpy as np

from scralign_service.learning.arrays import Random
from scralign_service.learning.augment.sampling import Sampler, perturbed_starts
from scralign_service.learning.export.model_file import Model
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.negatives import SMALLEST_BOX
from scralign_service.learning.samples.training_data import TrainingData

# On the sum of two logits. Backgrounds always hold a few missed faces, which would decide any
# higher threshold that was fitted to them; this one lets through about one thing in 40 photos.
_THRESHOLD = 4
# However unsure a model is. Below it, phantoms are common, and it is better told that it is weak.
_LOWEST_THRESHOLD = 2
# The logit below which the tracker drops a face.
_LOWEST_PRESENCE = -2.2
_MISSED_SHARE, _SCENES, _FALSE_SHARE = 0.03, 512, 0.01


def with_final_threshold(model: Model, data: TrainingData, rng: Random, step: Step) -> Model:
    """An unsure model gets a lower one, as far as the negatives allow, and down to a floor."""
    assert model.detector
    if (given := data.settings.detector_threshold) is not None:
        return replace(model, detector=replace(model.detector, threshold=given))
    sampler, held_out = Sampler(model), data.validation
    poses = perturbed_starts(held_out.poses, 4, 1, rng)
    logits = sampler.scan(held_out.images, max(SMALLEST_BOX, 0.7 * held_out.box_pixels), poses)
    step.check_cancelled()
    seen = sampler.run(held_out.images, poses)
    misses = held_out.mean_over_points(np.abs(seen.shapes - held_out.shapes[:, None]))
    is_on_it = misses < 0.15 * held_out.box_pixels
    presence, wanted = (
        np.quantile(np.where(is_on_it, each, -np.inf).max(1), _MISSED_SHARE, method="lower") - 1
        for each in (seen.presence_logits, logits + seen.presence_logits)
    )
    least_presence = float(np.clip(presence, _LOWEST_PRESENCE, 0))

    scenes = data.held_out_negatives.draw(_SCENES, rng)
    poses = data.held_out_negatives.windows(scenes, 4, None, rng)
    logits = sampler.scan(scenes, SMALLEST_BOX, poses)
    step.check_cancelled()
    false = sampler.run(scenes, poses).presence_logits
    scores = np.where(false >= least_presence, logits + false, -np.inf).max(1)
    allowed = np.quantile(scores, 1 - _FALSE_SHARE, method="higher")
    # False alarms raise it past the usual one only as far as that costs no held-out face.
    threshold = float(
        np.clip(max(min(wanted, _THRESHOLD), allowed), _LOWEST_THRESHOLD, max(wanted, _THRESHOLD))
    )
    detector = replace(model.detector, threshold=threshold, least_presence=least_presence)
    return replace(model, detector=detector)
