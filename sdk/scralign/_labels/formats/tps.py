"""The .tps files of morphometrics: many records a file, with y upward from the bottom edge."""

import re
from collections.abc import Iterator
from pathlib import Path

from scralign._labels.annotation import Annotation
from scralign._labels.coordinates import (
    Point,
    content_lines,
    is_point,
    parse_point,
    parse_point_count,
    to_shape,
)
from scralign._labels.folder import Folder
from scralign._labels.limits import MAX_POINTS
from scralign._labels.problems import FaultError, Place, quote

_Lines = list[tuple[Place, str]]

_KEYWORD = re.compile(r"([A-Za-z]\w*)\s*=\s*(.*)")
_RECORD_START = re.compile(r"LM3?\s*=", re.IGNORECASE)
_UNSUPPORTED = {"LM3": "three-dimensional landmarks", "OUTLINES": "outlines"}


def read_tps(folder: Folder, file: Path, text: str) -> Iterator[Annotation]:
    for lines in _records(text, folder.place(file)):
        if not any(is_point(line) for _, line in lines) and re.search(r"=\s*0$", lines[0][1]):
            folder.findings.add("note", "no_points", lines[0][0], "is not digitised yet", 1)
            continue
        with folder.findings.catching():
            yield _parse(lines, file)


def _records(text: str, file: Place) -> Iterator[_Lines]:
    record: _Lines = []
    for place, line in content_lines(text, file):
        if _RECORD_START.match(line):
            if record:
                yield record
            record = [(place, line)]
        elif record:
            record.append((place, line))
            if len(record) > 2 * MAX_POINTS:
                raise FaultError(record[0][0], f"is over the limit of {MAX_POINTS:,} points")
        elif is_point(line) or line.upper().startswith("IMAGE="):  # anything else is a title
            raise FaultError(place, f"{quote(line)} comes before the first LM=")
    if not record:
        raise FaultError(file, "holds no record; each starts with LM=")
    yield record


def _parse(lines: _Lines, file: Path) -> Annotation:
    start = lines[0][0]
    points: list[Point] = []
    declared, image = 0, ""  # by LM= and by each curve's POINTS=

    def check_count() -> None:
        if len(points) != declared:
            raise FaultError(start, f"declares {declared} points, but holds {len(points)}")

    for place, line in lines:
        match = _KEYWORD.fullmatch(line)
        keyword, value = (match[1].upper(), match[2]) if match else ("", "")
        if keyword in _UNSUPPORTED and value != "0":
            raise FaultError(place, f"{_UNSUPPORTED[keyword]} ({keyword}=) cannot be used")
        if keyword in ("LM", "POINTS"):
            check_count()
            declared += parse_point_count(value, place)
        elif keyword == "IMAGE":
            if image:
                raise FaultError(place, "a second IMAGE= in one record; is an LM= line missing?")
            image = value.strip('"')
        elif not keyword:
            points.append(parse_point(line, place))
    check_count()
    shape = to_shape(points, start)
    if not image:
        raise FaultError(start, "has no IMAGE= line")
    return Annotation("tps", file, start, image, shape, y_up=True)
