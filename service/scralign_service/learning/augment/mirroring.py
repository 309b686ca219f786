"""Mirror images, as further faces."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from scralign_service.learning.arrays import Indices, Shapes
from scralign_service.learning.augment.sampling import Sampler
from scralign_service.learning.samples.crops import Crops

_FACES_FOR_A_LEAN = 2048


@dataclass(frozen=True)
class Mirror:
    order: Indices
    """For each point, the one that it becomes."""
    correction: Shapes | complex = 0
    """Added to mirrored points, in box sides. Labels lean to one side, 300-W's by 0.7% of the
    eyes' distance, and would lean the other way in a mirror: noise that no model can fit."""

    def flip(self, crops: Crops, rows: Indices) -> None:
        """In place."""
        for row in rows:
            cv2.flip(crops.images[row], 1, crops.images[row])
        last = crops.side - 1
        flipped = last - crops.shapes[rows].conj()[:, self.order]
        crops.shapes[rows] = flipped + self.correction * crops.box_pixels
        crops.labelled[rows] = crops.labelled[rows][:, self.order]
        crops.poses[rows] = crops.poses[rows].conj() * [1, -1] + [0, last]

    def corrected(self, crops: Crops, sampler: Sampler) -> Self:
        """So that the stages so far miss mirrored faces, on average, as they miss real ones."""
        chosen = crops.spaced(min(len(crops), _FACES_FOR_A_LEAN))

        def mean_miss() -> Shapes:
            fits = sampler.advance(chosen.images, chosen.poses[:, None])[:, 0, 1]
            limit = 0.05 * crops.box_pixels  # a few failures would outweigh the lean
            misses = chosen.shapes - fits
            misses *= chosen.labelled * limit / np.maximum(np.abs(misses), limit)
            return np.asarray(misses.sum(0) / np.maximum(chosen.labelled.sum(0), 1))

        real = mean_miss()
        self.flip(chosen, np.arange(len(chosen)))
        lean = (real - mean_miss()) / crops.box_pixels
        return replace(self, correction=np.asarray(self.correction + lean, np.complex64))
