"""A data set's annotations as arrays, checked for what training and evaluation rely on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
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
from scralign_service.learning.metrics import normalised_errors, normalising_lengths, with_depths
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
    depths: Floats
    """(N, P), with a mean of 0 on each face; NaN where the labels have none."""
    visible: Floats
    """(N, P): 1 or 0; NaN where the labels do not say."""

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
        depths, visible = np.full((2, *labelled.shape), np.nan, np.float32)
        for row, each in enumerate(samples):
            if each.depths is not None and not np.isnan(each.depths).all():
                depths[row] = each.depths - np.nanmean(each.depths)
            if each.hidden is not None:
                visible[row] = np.where(each.hidden | labelled[row], ~each.hidden, np.nan)
        return cls(samples, shapes, labelled, extents, boxes, depths, visible)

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
        return type(self)(samples, *(getattr(self, each.name)[rows] for each in fields(self)[1:]))

    def having(self, points: Sequence[int] | None = None) -> Flags:
        """Which faces have at least one of these points labelled."""
        return np.asarray(self.with_points(points).labelled.any(1))

    def with_points(self, points: Sequence[int] | None) -> Self:
        if points is None:
            return self
        names = ("shapes", "labelled", "depths", "visible")
        return replace(self, **{name: getattr(self, name)[:, points] for name in names})

    def errors(self, predicted: Floats, normaliser: tuple[int, int] | None) -> Floats:
        completed = with_depths(as_points(self.shapes), self.depths, normaliser)
        return normalised_errors(predicted, self.labels, normaliser, completed)

    def check_normaliser(self, normaliser: tuple[int, int] | None) -> None:
        for point in normaliser or ():
            if np.isnan(self.shapes[0, point]):
                raise DataError(
                    f"errors are measured against the model's point {point} (counting from 0),"
                    " which is missing throughout the data"
                )
        points = with_depths(as_points(self.shapes), self.depths, normaliser)
        lengths = normalising_lengths(points, normaliser)
        _refuse(self.samples, lengths < 1, "the points that errors are measured against coincide")


def _refuse(samples: Sequence[Sample], is_bad: Flags, cause: str) -> None:
    if is_bad.any():
        raise DataError(f"{samples[int(is_bad.argmax())].source}: {cause}")
