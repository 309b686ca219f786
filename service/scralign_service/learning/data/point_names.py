"""Gives all faces the same points in the same order."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from scralign._labels.annotation import Annotation, are_numbered
from scralign._labels.problems import FaultError, Findings, Place, quote
from scralign._wording import natural_key, printable
from scralign_service.learning.data.dataset import Dataset
from scralign_service.learning.scheme import MAX_NAME_LENGTH

Names = tuple[str, ...]

_SPACING = re.compile(r"[\W_]")


def unify_points(faces: list[Annotation], findings: Findings) -> tuple[list[Annotation], Names]:
    """The faces that have the usual points, and those points' names if they have any."""
    if not faces:
        return [], ()
    [(count, _)] = Counter(len(face.points) for face in faces).most_common(1)
    usual = [face for face in faces if len(face.points) == count]
    named = Counter(face.names for face in usual if face.names)
    words = Counter({names: uses for names, uses in named.items() if not are_numbered(names)})
    reference = max(words, key=words.__getitem__, default=())

    unchanged = list(range(count))

    @cache
    def order_of(names: Names) -> list[int] | None:
        if are_numbered(names):
            return sorted(range(count), key=lambda point: natural_key(names[point]))
        return unchanged if names == reference else _order(names, reference)

    def conform(face: Annotation) -> None:
        if len(face.points) != count:
            raise FaultError(
                face.place,
                f"has {len(face.points)} points, but {usual[0].place} has {count}, "
                f"as do {len(usual):,} of the {len(faces):,} shapes",
                "point_count",
            )
        if face.names:
            if (order := order_of(face.names)) is None:
                theirs, ours = (quote(", ".join(names)) for names in (face.names, reference))
                raise FaultError(face.place, f"has the points {theirs}, not {ours}", "point_names")
            if order != unchanged:
                face.reorder(order)

    names = tuple(printable(name)[:MAX_NAME_LENGTH] for name in reference)
    kept = findings.keep_valid(faces, conform)
    _warn_of_categories(kept, findings)
    return kept, names if all(names) else ()


def in_order_of(names: Sequence[str] | None, dataset: Dataset) -> Dataset:
    """With its points in this order, if it has the same names."""
    order = _order(dataset.point_names, names) if names and dataset.point_names else None
    if not (names and order):
        return dataset
    samples = tuple(
        replace(
            sample,
            points=sample.points[order],
            depths=None if sample.depths is None else sample.depths[order],
            hidden=None if sample.hidden is None else sample.hidden[order],
        )
        for sample in dataset.samples
    )
    return replace(dataset, samples=samples, point_names=tuple(names))


def _order(names: Sequence[str], reference: Sequence[str]) -> list[int] | None:
    return find_points(names, reference) if len(names) == len(reference) else None


def find_points(names: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Where each wanted name is, if all are there. "Left eye" is also left_eye and LeftEye."""
    index = {_SPACING.sub("", name.casefold()): point for point, name in enumerate(names)}
    order = [index.get(_SPACING.sub("", name.casefold()), -1) for name in wanted]
    is_clear = len(index) == len(names) and len(set(order) - {-1}) == len(wanted)
    return order if is_clear else None


def _warn_of_categories(faces: list[Annotation], findings: Findings) -> None:
    """Within one file, or within the files of a format that has one for each image."""
    scopes: defaultdict[str | Path, Counter[str]] = defaultdict(Counter)
    places: dict[str | Path, Place] = {}
    for face in faces:
        if face.category:
            scope = face.format if face.format in ("labelme", "yolo") else face.file
            if face.category not in scopes[scope]:
                places[scope] = Place(face.place.file)
            scopes[scope][face.category] += 1
    for scope, uses in scopes.items():
        if len(uses) > 1:
            listed = ", ".join(f"{quote(name)} {count}" for name, count in uses.most_common(10))
            message = f"has keypoints in several categories, which are read as one: {listed}"
            findings.add("warning", "categories", places[scope], message)
