"""Reads a task's photos, one at a time, into the crops and negatives that training draws on."""

from collections.abc import Sequence
from pathlib import Path

from scralign_service.learning.arrays import Random, spaced_rows
from scralign_service.learning.augment.mirroring import Mirror
from scralign_service.learning.cascade.layout import StageLayout
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.crops import load_crops
from scralign_service.learning.samples.negatives import NegativeSource, load_negatives
from scralign_service.learning.samples.training_data import OVERSAMPLING, TrainingData
from scralign_service.learning.schedule import reading_seconds
from scralign_service.learning.task import Task

_HELD_OUT_BACKGROUNDS, _MAX_HELD_OUT_BACKGROUNDS = 0.15, 1000
# The report is on all the held-out faces; this many guide the training.
_MAX_HELD_OUT_CROPS = 600


class Loading:
    """Chooses the photos first, so that the time to read them is known before it is spent."""

    def __init__(self, task: Task, backgrounds: Sequence[Path], rng: Random) -> None:
        self._task, self._rng, count = task, rng, len(task.validation)
        self._held_out = task.validation.select(spaced_rows(min(count, _MAX_HELD_OUT_CROPS), count))
        shuffled = [backgrounds[index] for index in rng.permutation(len(backgrounds))]
        held_out = min(int(_HELD_OUT_BACKGROUNDS * len(shuffled)), _MAX_HELD_OUT_BACKGROUNDS)
        close_ups = task.settings.detector and not backgrounds
        self._sources = (
            NegativeSource.chosen(task.training, shuffled[held_out:], rng, close_ups=close_ups),
            NegativeSource.chosen(task.validation, shuffled[:held_out], rng, close_ups=close_ups),
        )
        if task.start:  # neither the detector nor the confidence learns
            self._sources = (NegativeSource(), NegativeSource())
        self._seconds = [
            *(reading_seconds(faces.samples) for faces in (task.training, self._held_out)),
            *(reading_seconds(each.samples, each.backgrounds) for each in self._sources),
        ]
        self.seconds = sum(self._seconds)

    def training_data(
        self, layouts: Sequence[StageLayout], scratch: Path | None, step: Step
    ) -> TrainingData:
        task, parts = self._task, step.parts(self._seconds)
        box_pixels = OVERSAMPLING * max(layout.view.box_pixels for layout in layouts)
        order = task.scheme.mirror_order(len(task.mean_shape))
        held_out = load_crops(self._held_out, task.mean_shape, box_pixels, scratch, parts[1])
        return TrainingData(
            load_crops(task.training, task.mean_shape, box_pixels, scratch, parts[0]),
            held_out.spaced(len(held_out)),
            load_negatives(self._sources[0], self._rng, scratch, parts[2]),
            load_negatives(self._sources[1], self._rng, scratch, parts[3]),
            task.scheme,
            task.settings,
            None if order is None else Mirror(order),
            task.attributes,
        )
