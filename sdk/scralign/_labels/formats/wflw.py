"""WFLW's lists. A line is x0 y0 x1 y1 ..., a box, six attributes of 0 or 1, and an image."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from scralign._labels.annotation import Annotation
from scralign._labels.coordinates import (
    content_lines,
    is_number,
    is_value,
    parse_coordinate,
    to_shape,
)
from scralign._labels.folder import Folder
from scralign._labels.limits import MAX_LINE_LENGTH, MIN_POINTS
from scralign._labels.problems import FaultError, Place, quote
from scralign._media.folders import is_image

_WFLW_VALUES, _BOX, _ATTRIBUTES = 2 * 98, 4, 6
_FIELD = re.compile(r"[^\s;]+")


def is_wflw(text: str) -> bool:
    lines = (line.strip() for line in text[:MAX_LINE_LENGTH].split("\n", 20)[:20])
    return any(
        sum(map(is_number, _FIELD.findall(line)[: 2 * MIN_POINTS])) == 2 * MIN_POINTS
        and is_image(Path(line.strip('"')))
        for line in lines
    )


def read_wflw(folder: Folder, file: Path, text: str) -> Iterator[Annotation]:
    in_title = True
    for place, line in content_lines(text, folder.place(file)):
        in_title = in_title and sum(map(is_number, _FIELD.findall(line))) < 2 * MIN_POINTS
        if not in_title:
            with folder.findings.catching():
                yield _parse(line, file, place)


def _parse(line: str, file: Path, place: Place) -> Annotation:
    values, has_box, image = _split(line, place)
    numbers = [parse_coordinate(value, place) for value in values]
    box = None
    if has_box:
        numbers, (left, top, right, bottom) = numbers[:-_BOX], numbers[-_BOX:]
        box = None if math.isnan(left + top + right + bottom) else (left, top, right, bottom)
    return Annotation("wflw", file, place, image, to_shape(numbers, place), box)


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
