"""Numbers and points in annotation text. `where` is the file and line, for messages."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from scralign_service.learning.data.limits import MAX_COORDINATE, MAX_POINTS, MIN_SHAPE_SPAN
from scralign_service.learning.errors import DataError

Point = tuple[float, float]

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")


def content_lines(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Each line that is neither blank nor a comment, after the place where it stands."""
    for number, line in enumerate(text.split("\n"), start=1):
        if (line := line.strip()) and not line.startswith("#"):
            yield f"{name}, line {number}", line


def quote(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:80] + "...")


def parse_coordinate(text: str, where: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise DataError(f"{where}: {quote(text)} is not a finite number")
    value = float(text.replace(",", "."))
    if abs(value) > MAX_COORDINATE:
        raise DataError(f"{where}: {quote(text)} is beyond the limit of {MAX_COORDINATE:,} pixels")
    return value


def parse_point_count(text: str, where: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text) or int(text) > MAX_POINTS:
        raise DataError(f"{where}: {quote(text)} is not a count from 0 to {MAX_POINTS:,}")
    return int(text)


def is_point(line: str) -> bool:
    return all(_NUMBER.fullmatch(field) for field in _fields(line))


def parse_point(line: str, where: str) -> Point:
    fields = _fields(line)
    if len(fields) != 2:
        raise DataError(f"{where}: expected two numbers, x and y, but found {quote(line)}")
    x, y = (parse_coordinate(field, where) for field in fields)
    if x == y <= 0:  # 0 0, -1 -1 and -999 -999 are the markers in use
        raise DataError(
            f"{where}: {quote(line)} marks a missing point; place it, or remove this annotation"
        )
    return x, y


def to_shape(points: list[Point], source: str) -> NDArray[np.float64]:
    if not points:
        raise DataError(f"{source}: holds no points")
    if len(points) > MAX_POINTS:
        raise DataError(f"{source}: holds more than the limit of {MAX_POINTS:,} points")
    shape = np.array(points)
    span = np.ptp(shape, axis=0).max()
    if span < MIN_SHAPE_SPAN:
        raise DataError(
            f"{source}: the points span only {span:.3g} pixels; coordinates must be in pixels, "
            "not in fractions of the image or in physical units"
        )
    return shape


def _fields(line: str) -> list[str]:
    # A comma is a decimal mark only where something else already separates x from y.
    fields = re.sub(r",\s|;", " ", line).split()
    return fields[0].split(",") if len(fields) == 1 else fields
