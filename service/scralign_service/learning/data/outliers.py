"""Shapes unlike the rest: mirrored, with points swapped, or with a point far from its place."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from scralign._labels.annotation import Points
from scralign._wording import listed
from scralign_service.learning.arrays import Shapes
from scralign_service.learning.data.shape_model import (
    ShapeModel,
    as_complex,
    examples,
    median_shape,
    misfits,
    moved_onto,
    typical_shape,
)

_MIN_SHAPES = 3
_BATCH = 2000
_MAX_MODES = 8
# In units of the typical shape's radius, and of the usual deviation. See docs/benchmarks.md for
# the share of real faces that pass them.
_MIN_OFFSET, _MIN_DEVIATIONS = 0.42, 8.0
_MIN_SWAP_OFFSET, _MIN_SWAP_DEVIATIONS = 0.2, 5.0


def find_outliers(shapes: Sequence[Points]) -> Iterator[tuple[int, str, str]]:
    """Each odd shape's index, kind of problem and message."""
    if len(shapes) < _MIN_SHAPES:
        return
    model = _Usual(examples(shapes))
    for first in range(0, len(shapes), _BATCH):
        batch = as_complex(shapes[first : first + _BATCH])
        mirrored = misfits(batch.conj(), model.typical) < 0.5 * misfits(batch, model.typical) - 0.05
        offsets = np.nan_to_num(model.offsets(batch))
        suspect = (offsets > model.limits(_MIN_SWAP_OFFSET, _MIN_SWAP_DEVIATIONS)).any(1)
        for row in np.flatnonzero(mirrored | suspect).tolist():
            if mirrored[row]:
                message = "is a mirror image of the usual shape; are left and right exchanged?"
                yield first + row, "mirrored", message
            elif finding := model.explain(batch[row], offsets[row]):
                yield first + row, *finding


class _Usual:
    """The shapes that seem free of faults, and how far each point usually is from their model."""

    def __init__(self, shapes: Shapes) -> None:
        self.typical = typical_shape(shapes)
        changes = np.nan_to_num(moved_onto(shapes, self.typical) - self.typical)
        # A fault moves a few points far, and must not be learned as a way of varying.
        peaks = np.abs(changes).max(1) / (np.median(np.abs(changes), 1) + 0.02)
        errors = misfits(shapes, self.typical)
        usual = shapes[(errors <= 3 * np.median(errors)) & (peaks <= np.quantile(peaks, 0.85))]
        count = min(_MAX_MODES, len(usual) // 8, shapes.shape[1] // 4)
        self.offsets = ShapeModel.fitted(usual, count).offsets
        self._deviations = np.nan_to_num(median_shape(self.offsets(shapes) + 0j).real)

    def limits(self, least: float, deviations: float) -> NDArray[np.float64]:
        return np.asarray(np.maximum(least, deviations * self._deviations))

    def explain(self, shape: Shapes, offsets: NDArray[np.float64]) -> tuple[str, str] | None:
        worst = int((offsets / self.limits(_MIN_SWAP_OFFSET, _MIN_SWAP_DEVIATIONS)).argmax())
        partners = np.argsort(-offsets)[:8]
        swapped = np.tile(shape, (len(partners), 1))
        swapped[:, worst], swapped[range(len(partners)), partners] = shape[partners], shape[worst]
        after = np.nan_to_num(self.offsets(swapped))
        best = int((after**2).sum(1).argmin())
        pair = sorted((worst, int(partners[best])))
        if (
            offsets[pair].min() > _MIN_SWAP_OFFSET
            and after[best, pair].max() < offsets[pair].min() / 4
        ):
            return "swapped", f"points {pair[0]} and {pair[1]} seem to be swapped"
        far = np.flatnonzero(offsets > self.limits(_MIN_OFFSET, _MIN_DEVIATIONS))
        if far.size:
            return (
                "unusual",
                f"differs from the other shapes at these points: {listed(far.tolist())}",
            )
        return None
