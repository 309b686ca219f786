"""Numbers and points in annotation text."""

import math
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scralign._labels.annotation import Points, span_of
from scralign._labels.limits import (
    MAX_COORDINATE,
    MAX_LINE_LENGTH,
    MAX_POINTS,
    MIN_POINTS,
    MIN_SHAPE_SPAN,
)
from scralign._labels.problems import FaultError, Place, quote
from scralign._wording import counted

Point = tuple[float, float]

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_ABSENT = frozenset(["", "-", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>"])
_LINE = re.compile(r".*\n?")
_SEPARATOR = re.compile(r",\s|;")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    return enumerate((match[0] for match in _LINE.finditer(text)), start=1)


def content_lines(text: str, file: Place) -> Iterator[tuple[Place, str]]:
    """Each line that is neither blank nor a comment, after the place where it stands."""
    for number, line in numbered_lines(text):
        if (line := line.strip()) and not line.startswith("#"):
            if len(line) > MAX_LINE_LENGTH:
                message = f"is longer than the limit of {MAX_LINE_LENGTH:,} characters"
                raise FaultError(file.at(number), message)
            yield file.at(number), line


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_value(text: str) -> bool:
    """A number, or one of the usual words for a missing one."""
    return is_number(text) or text.lower() in _ABSENT


def parse_coordinate(text: str, place: Place, field: str = "") -> float:
    """NaN if the text says that it is missing."""
    if is_number(text):
        value = float(text.replace(",", "."))
        if abs(value) <= MAX_COORDINATE:
            return value
        cause = f"is beyond the limit of {MAX_COORDINATE:,} pixels"
    elif text.lower() in _ABSENT:
        return math.nan
    else:
        cause = "is not a finite number"
    raise FaultError(place, f"{field}{': ' if field else ''}{quote(text)} {cause}")


def parse_point_count(text: str, place: Place) -> int:
    if not re.fullmatch(r"\d{1,9}", text) or int(text) > MAX_POINTS:
        raise FaultError(place, f"{quote(text)} is not a count from 0 to {MAX_POINTS:,}")
    return int(text)


def is_point(line: str) -> bool:
    return all(map(is_number, _fields(line)))


def parse_point(line: str, place: Place) -> Point:
    fields = _fields(line)
    if len(fields) != 2:
        raise FaultError(place, f"expected two numbers, x and y, but found {quote(line)}")
    return parse_coordinate(fields[0], place), parse_coordinate(fields[1], place)


def check_point_limit(count: int, place: Place) -> None:
    if count > MAX_POINTS:
        raise FaultError(place, f"holds more than the limit of {MAX_POINTS:,} points")


def to_shape(coordinates: ArrayLike, place: Place) -> Points:
    """From x and y in turn, as the file has them. Points marked as missing become NaN."""
    shape = np.array(coordinates, np.float64).reshape(-1, 2)
    check_point_limit(len(shape), place)
    x, y = shape.T
    shape[np.isnan(x) | np.isnan(y)] = np.nan
    shape[(x == y) & (x <= 0)] = np.nan  # 0 0, -1 -1 and -999 -999 are the markers in use
    if (np.abs(shape) > MAX_COORDINATE).any():
        raise FaultError(place, f"a coordinate is beyond the limit of {MAX_COORDINATE:,} pixels")
    if (present := int(np.isfinite(x).sum())) < MIN_POINTS:
        message = f"holds {counted(present, 'visible point')}; a shape needs {MIN_POINTS}"
        raise FaultError(place, message if len(shape) else "holds no points", "too_few_points")
    points = shape.astype(np.float32)
    if (span := span_of(points)) < MIN_SHAPE_SPAN:
        raise FaultError(
            place,
            f"the points span only {span:.3g} pixels; coordinates must be in pixels, "
            "not in fractions of the image or in physical units",
        )
    return points


def hidden_by(flags: NDArray[np.float64], uses_two: bool) -> NDArray[np.bool_]:
    """COCO's flags: 0 unlabelled, 1 hidden, 2 visible. A file with no 2 means 1 as visible."""
    return np.asarray((flags <= 0) | (uses_two & (flags == 1)))


def _fields(line: str) -> list[str]:
    # A comma is a decimal mark only where something else already separates x from y.
    fields = _SEPARATOR.sub(" ", line).split()
    return fields[0].split(",") if len(fields) == 1 else fields
