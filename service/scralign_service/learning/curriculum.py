"""The faces that a cascade learns from and is checked on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from scralign_service.learning.appearance import vary_appearance
from scralign_service.learning.arrays import Floats, Random, Shapes, as_points
from scralign_service.learning.crops import Crops
from scralign_service.learning.deformation import Deformer
from scralign_service.learning.metrics import normalising_lengths
from scralign_service.learning.scheme import Scheme
from scralign_service.learning.settings import Settings

# Crops are resampled twice before the runtime's warp, so they need pixels to spare.
OVERSAMPLING = 1.3
_FULL_DATA_SET = 2000


@dataclass(frozen=True)
class Curriculum:
    training: Crops
    validation: Crops
    scheme: Scheme
    settings: Settings

    def for_canvas(self, box_pixels: int) -> Self:
        """At no more resolution than such a canvas needs, which makes augmentation cheaper."""
        return replace(self, training=self.training.shrunk(OVERSAMPLING * box_pixels))

    def sample_count(self, effort: float) -> float:
        share = min(1, math.sqrt(len(self.training) / _FULL_DATA_SET))
        return self.settings.samples * self.settings.effort * effort * share

    @cached_property
    def _deformer(self) -> Deformer:
        order = self.scheme.mirror_order(self.training.shapes.shape[1])
        return Deformer(self.training, order, self.settings.augmentation)

    def draw(self, count: int, rng: Random) -> Crops:
        """Freshly augmented training faces."""
        total = len(self.training)
        crops = self._deformer.deformed(rng.choice(total, count, replace=count > total), rng)
        if self.settings.augmentation:
            vary_appearance(crops, self.settings.augmentation, rng)
        return crops

    def percent_per_pixel(self, shapes: Shapes) -> Floats:
        """(N, 1, 1): the error that one pixel of distance makes on each face."""
        return 100 / normalising_lengths(as_points(shapes), self.scheme.normaliser)[:, None, None]
