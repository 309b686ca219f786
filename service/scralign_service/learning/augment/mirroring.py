"""Mirror images, as further faces."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from scralign_service.learning.arrays import Indices, Shapes
from scralign_service.learning.augment.sampling import Sampler
from scralign_service.learning.samples.crops import Crops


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
        for values in (crops.labelled, crops.depths, crops.visible):
            values[rows] = values[rows][:, self.order]
        crops.poses[rows] = crops.poses[rows].conj() * [1, -1] + [0, last]

    def corrected(self, crops: Crops, sampler: Sampler) -> Self:
        """So that the stages so far miss mirrored faces, on average, as they miss real ones.

        It flips the crops.
        """

        def mean_miss() -> Shapes:
            fits = sampler.advance(crops.images, crops.poses[:, None])[:, 0, 1]
            limit = 0.05 * crops.box_pixels  # a few failures would outweigh the lean
            misses = crops.shapes - fits
            misses *= crops.labelled * limit / np.maximum(np.abs(misses), limit)
            return np.asarray(misses.sum(0) / np.maximum(crops.labelled.sum(0), 1))

        real = mean_miss()
        self.flip(crops, np.arange(len(crops)))
        lean = (real - mean_miss()) / crops.box_pixels
        return replace(self, correction=np.asarray(self.correction + lean, np.complex64))
