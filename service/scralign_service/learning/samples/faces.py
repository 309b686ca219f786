"""A data set's annotations as arrays, checked for what training and evaluation rely on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scralign_service.learning.arrays import (
    Bytes,
    Flags,
    Floats,
    Indices,
    Shapes,
    as_points,
    as_shapes,
)
from scralign_service.learning.data import Dataset, Sample
from scralign_service.learning.errors import DataError
from scralign_service.learning.metrics import normalised_errors, normalising_lengths
from scralign_service.learning.samples.completion import complete
from scralign_service.learning.shapes import corners


@dataclass(frozen=True)
class Faces:
    samples: Sequence[Sample]
    shapes: Shapes
    """(N, P). A missing point is estimated; one that no face has is NaN."""
    labelled: Flags
    """(N, P): the points that count in a loss or an error."""
    extents: Floats
    """(N, 4): the bounds of all a face's points, even after a subset is taken."""
    boxes: Floats
    """(N, 4). Where the data has none, the extent."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        samples = dataset.samples
        points = np.stack([each.points for each in samples])
        labelled = ~np.isnan(as_shapes(points))
        _refuse(samples, labelled.sum(1) < 2, "it has fewer than two labelled points")
        _refuse(samples, normalising_lengths(points, None) < 1, "its points coincide")
        shapes = complete(as_shapes(points))
        extents = corners(as_points(shapes))
        given = zip(samples, extents, strict=True)
        boxes = np.array([each.box or extent for each, extent in given], np.float32)
        is_flat = (boxes[:, 2:] - boxes[:, :2]).min(1) <= 1
        _refuse(samples, is_flat, "its box, or without one its points, span a pixel or less")
        return cls(samples, shapes, labelled, extents, boxes)

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def labels(self) -> Floats:
        """(N, P, 2), NaN where a point is missing."""
        return np.where(self.labelled[..., None], as_points(self.shapes), np.float32(np.nan))

    @property
    def sources(self) -> list[str]:
        return [each.source for each in self.samples]

    def images(self) -> Iterator[Bytes]:
        """Each face's photo in grey, one at a time."""
        path = None
        for sample in self.samples:
            if sample.image != path:
                path, image = sample.image, sample.read_image(grey=True)
            yield image

    def select(self, rows: Indices | Flags) -> Self:
        samples = [self.samples[row] for row in np.arange(len(self))[rows]]
        return type(self)(
            samples, self.shapes[rows], self.labelled[rows], self.extents[rows], self.boxes[rows]
        )

    def having(self, points: Sequence[int] | None = None) -> Flags:
        """Which faces have at least one of these points labelled."""
        return np.asarray(self.with_points(points).labelled.any(1))

    def with_points(self, points: Sequence[int] | None) -> Self:
        if points is None:
            return self
        return replace(self, shapes=self.shapes[:, points], labelled=self.labelled[:, points])

    def errors(self, predicted: Floats, normaliser: tuple[int, int] | None) -> Floats:
        return normalised_errors(predicted, self.labels, normaliser, as_points(self.shapes))

    def check_normaliser(self, normaliser: tuple[int, int] | None) -> None:
        for point in normaliser or ():
            if np.isnan(self.shapes[0, point]):
                raise DataError(
                    f"errors are measured against the model's point {point} (counting from 0),"
                    " which is missing or hidden in every face"
                )
        lengths = normalising_lengths(as_points(self.shapes), normaliser)
        _refuse(self.samples, lengths < 1, "the points that errors are measured against coincide")


def _refuse(samples: Sequence[Sample], is_bad: Flags, cause: str) -> None:
    if is_bad.any():
        raise DataError(f"{samples[int(is_bad.argmax())].source}: {cause}")
