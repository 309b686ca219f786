"""WFLW's lists. A line is x0 y0 x1 y1 ..., a box, six attributes of 0 or 1, and an image."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from scralign._labels.annotation import Annotation, Labels
from scralign._labels.coordinates import (
    USUAL_MARKERS,
    clear_of_markers,
    is_number,
    is_value,
    parse_coordinate,
    to_points,
)
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.source import Source
from scralign._media.folders import is_image
from scralign._runtime import MIN_POINTS

_WFLW_VALUES, _BOX, _ATTRIBUTES = 2 * 98, 4, 6
_FIELD = re.compile(r"[^\s;]+")


def recognises(source: Source) -> bool:
    return any(
        sum(map(is_number, _FIELD.findall(line)[: 2 * MIN_POINTS])) == 2 * MIN_POINTS
        and is_image(Path(line.strip('"')))
        for line in source.first_lines(20)
    )


def read(source: Source) -> Iterator[Annotation]:
    in_title = True
    for place, line in source.content_lines():
        in_title = in_title and sum(map(is_number, _FIELD.findall(line))) < 2 * MIN_POINTS
        if not in_title:
            with source.findings.catching():
                yield _parse(line, source.file, place)


def _parse(line: str, file: Path, place: Place) -> Annotation:
    values, has_box, image = _split(line, place)
    numbers = [parse_coordinate(value, place) for value in values]
    box = None
    if has_box:
        numbers, (left, top, right, bottom) = numbers[:-_BOX], numbers[-_BOX:]
        box = None if math.isnan(left + top + right + bottom) else (left, top, right, bottom)
    points = to_points(numbers, place, USUAL_MARKERS)
    return Annotation("wflw", file, place, image, points=points, box=box)


def _split(line: str, place: Place) -> tuple[list[str], bool, str]:
    """The coordinates, whether they end in a box, and the image, whose name may hold spaces."""
    fields = list(_FIELD.finditer(line))
    count = next((n for n, field in enumerate(fields) if not is_value(field[0])), len(fields))
    if count == len(fields):
        raise FaultError(place, "does not end in an image's name, so it may be cut short")
    if sum(is_number(field[0]) for field in fields[count:]) >= _BOX:
        raise FaultError(place, f"{quote(fields[count][0])} is not a finite number")
    values = [field[0] for field in fields[:count]]
    # A name such as "2024 party/a.jpg" starts with what looks like one more value.
    for end in range(count, max(count - 3, _BOX + _ATTRIBUTES), -1):
        if end % 2 == 0 and set(values[end - _ATTRIBUTES : end]) <= {"0", "1"}:
            return values[: end - _ATTRIBUTES], True, line[fields[end].start() :].strip('"')
    if count == _WFLW_VALUES:  # the lists of the test subsets
        return values, False, line[fields[count].start() :].strip('"')
    raise FaultError(
        place,
        f"has {count} numbers; a WFLW line has x and y of each point, then a box's four edges and "
        "six attributes of 0 or 1",
    )


def write(labels: Labels) -> Iterator[str]:
    for image, shape in labels.shapes():
        values = [*clear_of_markers(shape.points).ravel().tolist(), *shape.start_box]
        numbers = " ".join("-1" if math.isnan(value) else f"{value:.3f}" for value in values)
        name = f"./{image.name}" if is_value(image.name.split()[0]) else image.name
        yield f"{numbers}{' 0' * _ATTRIBUTES} {name}\n"
