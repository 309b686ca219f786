"""Shapes from points that a tool stores one by one, leaving out those that are missing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from scralign._labels.annotation import Annotation, Box, are_numbered
from scralign._labels.coordinates import check_point_limit, to_points
from scralign._labels.limits import MAX_POINTS
from scralign._labels.problems import FaultError, Findings, Place, quote
from scralign._wording import counted, natural_key

_RARE_SHARE = 0.02
_MIN_SHAPES_TO_COMPARE = 4
_MAX_LOOSE_BOXES = 1000


class Mark(NamedTuple):
    name: str
    x: float
    y: float
    hidden: bool | None = None


class Rectangle(NamedTuple):
    box: Box
    label: str

    def holds(self, mark: Mark) -> bool:
        left, top, right, bottom = self.box
        return left <= mark.x <= right and top <= mark.y <= bottom


@dataclass
class Drawing:
    """What was drawn on one image, by the tool's own groups. "" is no group."""

    marks: defaultdict[str, list[Mark]] = field(default_factory=lambda: defaultdict(list))
    rectangles: defaultdict[str, list[Rectangle]] = field(default_factory=lambda: defaultdict(list))
    others: Counter[str] = field(default_factory=Counter)

    def annotations(
        self, blank: Annotation, findings: Findings, names: tuple[str, ...] | None = None
    ) -> Iterator[Annotation]:
        """Copies of `blank`. `names` are all of a shape's points, if the file lists them."""
        spare = [
            rectangle
            for key, rectangles in self.rectangles.items()
            if not key or key not in self.marks
            for rectangle in rectangles
        ]
        groups = [(marks, self.rectangles.get(key, [])) for key, marks in self.marks.items() if key]
        if loose := self.marks.get(""):
            groups += _by_rectangle(loose, spare[:_MAX_LOOSE_BOXES])
        used = {rectangle for _, rectangles in groups for rectangle in rectangles[:1]}
        for rectangles in self.rectangles.values():
            self.others.update("rectangle" for each in rectangles if each not in used)
        note_other_shapes(self.others, blank.place, findings)
        for marks, rectangles in groups:
            with findings.catching():
                face = with_marks(blank, marks, names)
                face.box, face.category = rectangles[0] if rectangles else (None, "")
                yield face


def note_other_shapes(kinds: Counter[str], place: Place, findings: Findings) -> None:
    if kinds:
        shapes = ", ".join(counted(count, kind[:30]) for kind, count in kinds.most_common(10))
        findings.add("note", "other_shapes", place, f"skipped, since they are not points: {shapes}")


def _by_rectangle(
    marks: list[Mark], rectangles: list[Rectangle]
) -> list[tuple[list[Mark], list[Rectangle]]]:
    """Ungrouped points are one shape, unless names repeat and each lies in one rectangle."""
    if len({mark.name for mark in marks}) < len(marks):
        inside = defaultdict(list)
        for mark in marks:
            inside[tuple(each for each in rectangles if each.holds(mark))].append(mark)
        if all(len(around) == 1 for around in inside):
            return [(own, list(around)) for around, own in inside.items()]
    about = [each for each in rectangles if 2 * sum(map(each.holds, marks)) > len(marks)]
    return [(marks, about if len(about) == 1 else [])]


def with_marks(
    blank: Annotation, marks: Sequence[Mark], names: tuple[str, ...] | None = None
) -> Annotation:
    """Points that all have one name are in the order in which they were clicked."""
    points = to_points([mark[1:3] for mark in marks], blank.place, may_be_scaled=False)
    face = replace(blank, points=points)
    if any(mark.hidden is not None for mark in marks):
        face.hidden = np.array([bool(mark.hidden) for mark in marks])
    uses = Counter(mark.name for mark in marks)
    if len(uses) > 1:
        [(name, count)] = uses.most_common(1)
        if count > 1:
            message = f"the point {quote(name)} appears {count} times; group each shape's points"
            raise FaultError(blank.place, message, "point_names")
        face.names, face.omits_missing = tuple(uses), True
        if names:
            spread(face, names)
    return face


def spread(face: Annotation, names: tuple[str, ...]) -> None:
    """Gives it all these points; those that it lacks are missing."""
    check_point_limit(len(names), face.place)
    own = {name: point for point, name in enumerate(face.names or ())}
    if strange := sorted(own.keys() - names):
        message = f"has {len(own)} points, and hardly any other shape has {quote(strange[0])}"
        raise FaultError(face.place, message, "point_count")
    face.reorder([own.get(name, -1) for name in names])
    face.names, face.omits_missing = names, False


def with_all_points(
    faces: list[Annotation], findings: Findings, alphabetical: bool = False
) -> list[Annotation]:
    """A shape lacks the points that only others have. A rare name is a slip."""
    orders = Counter(face.names for face in faces if face.names)
    uses = Counter(name for face in faces for name in face.names or ())
    few = max(1, _RARE_SHARE * len(faces)) if len(faces) >= _MIN_SHAPES_TO_COMPARE else 0
    fullest_first = sorted(orders, key=lambda order: (-len(order), -orders[order]))
    merged = dict.fromkeys(name for order in fullest_first for name in order if uses[name] > few)
    is_numbered = are_numbered(list(merged))
    names = tuple(sorted(merged, key=natural_key) if alphabetical or is_numbered else merged)

    def complete(face: Annotation) -> None:
        if face.omits_missing:
            own = set(face.names or ())
            is_start = own == set(names[: len(own)]) and len(own) < len(names) / 2
            if is_numbered and is_start and len(names) <= MAX_POINTS:
                message = f"has only the first {len(own)} of {len(names)} points"
                raise FaultError(face.place, f"{message}; is it another scheme?", "point_count")
            spread(face, names)

    return findings.keep_valid(faces, complete)
