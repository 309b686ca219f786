"""Fine-tuning: one more stage, which begins as a copy of the last and alone learns the new labels.

The stages before it do not change, so the heads and the detector see just what they were trained
on. A few labels could not teach those again, and may say nothing of depth or visibility.
"""

from dataclasses import replace

from scralign_service.learning.arrays import Random
from scralign_service.learning.cascade.stage_training import tune_stage
from scralign_service.learning.export.model_file import Model, Stage
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.training_data import TrainingData


def with_stage_to_tune(model: Model) -> Model:
    """A model that has such a stage already goes on with it, so that it grows only once."""
    last = model.stages[-1]
    if last.heads:
        moving = last.blocks[: len(last.layout.wiring.blocks)]
        # On the same canvas, since a tracker runs only the stages from the last new canvas on.
        return model.followed_by(Stage(replace(last.layout, reuses_canvas=True), moving))
    return model


def fine_tune(model: Model, data: TrainingData, rng: Random, step: Step) -> tuple[Model, float]:
    """With new weights in its last stage, and its validation error from perturbed starts."""
    *earlier, last = model.stages
    unfinished = replace(model, stages=[*earlier, Stage(last.layout)])
    blocks, error = tune_stage(unfinished, last.blocks, data.after(unfinished), rng, step)
    detector, threshold = model.detector, data.settings.detector_threshold
    if detector and threshold is not None:
        detector = replace(detector, threshold=threshold)
    return replace(model, stages=[*earlier, Stage(last.layout, blocks)], detector=detector), error
