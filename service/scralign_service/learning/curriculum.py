"""The faces that a cascade learns from and is checked on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from scralign_service.learning.appearance import vary_appearance
from scralign_service.learning.arrays import Floats, Random, Shapes, as_points
from scralign_service.learning.crops import Crops
from scralign_service.learning.deformation import Deformer
from scralign_service.learning.metrics import normalising_lengths
from scralign_service.learning.mirroring import Mirror
from scralign_service.learning.model_file import Model
from scralign_service.learning.sampling import Sampler
from scralign_service.learning.scenery import Scenery
from scralign_service.learning.scheme import Scheme
from scralign_service.learning.settings import Settings

# Crops are resampled twice before the runtime's warp, so they need pixels to spare.
OVERSAMPLING = 1.3
_FULL_DATA_SET = 2000


@dataclass(frozen=True)
class Curriculum:
    training: Crops
    validation: Crops
    scenery: Scenery
    held_out_scenery: Scenery
    scheme: Scheme
    settings: Settings
    mirror: Mirror | None

    def after(self, model: Model) -> Self:
        """With what the stages before the model's last have revealed about the labels."""
        if self.mirror is None or len(model.stages) == 1:
            return self
        return replace(self, mirror=self.mirror.corrected(self.training, Sampler(model)))

    def sized_for(self, model: Model) -> Self:
        """At no more resolution than the model looks at, which makes augmentation cheaper."""
        box_pixels = max(stage.layout.view.box_pixels for stage in model.stages)
        return replace(self, training=self.training.shrunk(OVERSAMPLING * box_pixels))

    def sample_count(self, effort: float) -> float:
        share = min(1, math.sqrt(len(self.training) / _FULL_DATA_SET))
        return self.settings.samples * self.settings.effort * effort * share

    @cached_property
    def _deformer(self) -> Deformer:
        return Deformer(self.training, self.settings.augmentation)

    def draw(self, count: int, rng: Random) -> Crops:
        """Freshly augmented training faces."""
        rows = rng.choice(len(self.training), count, replace=count > len(self.training))
        if self.settings.augmentation:
            crops = self._deformer.deformed(rows, rng)
            vary_appearance(crops, self.settings.augmentation, rng)
        else:
            crops = self.training.select(rows)
        if self.mirror:
            self.mirror.flip(crops, np.arange(0, count, 2))
        return crops

    def percent_per_pixel(self, shapes: Shapes) -> Floats:
        """(N, 1, 1): the error that one pixel of distance makes on each face."""
        return 100 / normalising_lengths(as_points(shapes), self.scheme.normaliser)[:, None, None]
