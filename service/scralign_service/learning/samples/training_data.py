"""The faces that a cascade learns from and is checked on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scralign_service.learning.arrays import Floats, Random, as_points
from scralign_service.learning.augment.appearance import vary_appearance
from scralign_service.learning.augment.deformation import Deformer
from scralign_service.learning.augment.mirroring import Mirror
from scralign_service.learning.augment.sampling import Sampler
from scralign_service.learning.export.model_file import Head, Model
from scralign_service.learning.metrics import normalising_lengths, with_depths
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.crops import Crops, StoredCrops
from scralign_service.learning.samples.negatives import Negatives
from scralign_service.learning.scheme import Scheme
from scralign_service.learning.settings import Settings

# Crops are resampled twice before the runtime's warp, so they need pixels to spare.
OVERSAMPLING = 1.3
_FACES_FOR_A_LEAN = 2048


@dataclass(frozen=True)
class TrainingData:
    training: StoredCrops
    validation: Crops
    negatives: Negatives
    held_out_negatives: Negatives
    scheme: Scheme
    settings: Settings
    mirror: Mirror | None
    attributes: Sequence[Head] = ()

    def after(self, model: Model) -> Self:
        """With what the stages before the model's last have revealed about the labels."""
        if self.mirror is None or len(model.stages) == 1:
            return self
        return replace(
            self,
            mirror=self.mirror.corrected(
                self.training.spaced(min(len(self.training), _FACES_FOR_A_LEAN)), Sampler(model)
            ),
        )

    def without(self, unlabelled: Sequence[Floats]) -> Self:
        """With these faces painted out of the negatives, and out of the held-out negatives."""
        return replace(
            self,
            negatives=self.negatives.without(unlabelled[0]),
            held_out_negatives=self.held_out_negatives.without(unlabelled[1]),
        )

    def arrays(self) -> Iterator[NDArray[Any]]:
        """All that was read from the data."""
        yield from (self.training.images.digest, self.validation.images)
        for crops in (self.training, self.validation):
            yield from (crops.shapes, crops.labelled, crops.poses, crops.depths, crops.visible)
        for negatives in (self.negatives, self.held_out_negatives):
            yield from (negatives.images.digest, np.array([negatives.own_count]))

    def sized_for(self, model: Model, step: Step) -> Self:
        """At no more resolution than the model looks at, which makes augmentation cheaper."""
        box_pixels = max(stage.layout.view.box_pixels for stage in model.stages)
        return replace(self, training=self.training.shrunk(OVERSAMPLING * box_pixels, step))

    def sample_count(self, effort: float) -> float:
        return effort * self.settings.sample_count(len(self.training))

    def chunk_count(self, effort: float, chunk_size: int) -> int:
        """For the detector and the confidence, which are useless with fewer than a few."""
        return max(4, math.ceil(self.sample_count(effort) / chunk_size))

    @cached_property
    def _deformer(self) -> Deformer:
        return Deformer(self.training, self.settings.augmentation * self.settings.warping)

    def draw(self, count: int, rng: Random, *, warped: bool = True) -> Crops:
        """Freshly augmented training faces."""
        rows = rng.choice(len(self.training), count, replace=count > len(self.training))
        crops, strength = self.training.select(rows), self.settings.augmentation
        if warped and strength and self.settings.warping:
            crops = self._deformer.deformed(crops, rng)
        if strength:
            vary_appearance(crops, strength, rng)
        if self.mirror:
            self.mirror.flip(crops, np.arange(0, count, 2))
        return crops

    def percent_per_pixel(self, crops: Crops) -> Floats:
        """(N, 1, 1): the error that one pixel of distance makes on each face."""
        normaliser = self.scheme.normaliser
        points = with_depths(as_points(crops.shapes), crops.depths, normaliser)
        return 100 / normalising_lengths(points, normaliser)[:, None, None]
