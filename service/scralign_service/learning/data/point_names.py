"""Gives all faces the same points in the same order."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from scralign._labels.annotation import Annotation
from scralign._labels.problems import FaultError, Findings, quote
from scralign._wording import natural_key, printable
from scralign_service.learning.data.dataset import Dataset
from scralign_service.learning.scheme import MAX_NAME_LENGTH

Names = tuple[str, ...]

_SPACING = re.compile(r"[\W_]")


def are_numbered(names: Sequence[str]) -> bool:
    """As in 0, 1, 2 or pt1, pt2: the names differ only in one number."""
    keys = list(map(natural_key, names))
    return all(len(key) == 3 for key in keys) and len({key[::2] for key in keys}) == 1


def unify_points(faces: list[Annotation], findings: Findings) -> tuple[list[Annotation], Names]:
    """The faces that have the usual points, and those points' names if they have any."""
    if not faces:
        return [], ()
    [(count, _)] = Counter(len(face.points) for face in faces).most_common(1)
    usual = [face for face in faces if len(face.points) == count]
    named = Counter(face.names for face in usual if face.names)
    words = Counter({names: uses for names, uses in named.items() if not are_numbered(names)})
    reference = max(words, key=words.__getitem__, default=())

    @cache
    def order_of(names: Names) -> list[int] | None:
        if are_numbered(names):
            return sorted(range(count), key=lambda point: natural_key(names[point]))
        return list(range(count)) if names == reference else _order(names, reference)

    def conform(face: Annotation) -> None:
        if len(face.points) != count:
            raise FaultError(
                face.place,
                f"has {len(face.points)} points, but {usual[0].place} has {count}, "
                f"as do {len(usual):,} of the {len(faces):,} faces",
                "point_count",
            )
        if face.names:
            if (order := order_of(face.names)) is None:
                theirs, ours = (quote(", ".join(names)) for names in (face.names, reference))
                raise FaultError(face.place, f"has the points {theirs}, not {ours}", "point_names")
            face.points = face.points[order]

    names = tuple(printable(name)[:MAX_NAME_LENGTH] for name in reference)
    return findings.keep_valid(faces, conform), names if all(names) else ()


def in_order_of(names: Sequence[str] | None, dataset: Dataset) -> Dataset:
    """With its points in this order, if it has the same names."""
    order = _order(dataset.point_names, names) if names and dataset.point_names else None
    if not (names and order):
        return dataset
    samples = tuple(replace(sample, points=sample.points[order]) for sample in dataset.samples)
    return replace(dataset, samples=samples, point_names=tuple(names))


def _order(names: Sequence[str], reference: Sequence[str]) -> list[int] | None:
    """A table's LeftEye_x gives left_eye, which another file may call "Left eye"."""
    index = {_SPACING.sub("", name.casefold()): point for point, name in enumerate(names)}
    order = [index.get(_SPACING.sub("", name.casefold()), -1) for name in reference]
    return order if sorted(order) == list(range(len(names))) else None
