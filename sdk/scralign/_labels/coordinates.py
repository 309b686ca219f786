"""Numbers and points in annotation text."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scralign._labels.annotation import Points, span_of
from scralign._labels.limits import (
    MAX_COORDINATE,
    MAX_POINTS,
    MIN_SHAPE_SPAN,
)
from scralign._labels.problems import FaultError, Place, quote
from scralign._runtime import MIN_POINTS
from scralign._wording import counted

# Formats with no mark of their own for a missing point get one of these for both x and y.
USUAL_MARKERS = (0, -1, -999)

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_ABSENT = frozenset(["", "-", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>"])
_SEPARATOR = re.compile(r",\s|;")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_value(text: str) -> bool:
    """A number, or one of the usual words for a missing one."""
    return is_number(text) or text.lower() in _ABSENT


def parse_coordinate(text: str, place: Place, field: str = "") -> float:
    """NaN if the text says that it is missing."""
    try:  # quicker than the pattern, for all but the odd value
        if abs(value := float(text)) <= MAX_COORDINATE and "_" not in text:
            return value
    except ValueError:
        pass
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


def parse_point(line: str, place: Place, axes: int | None) -> list[float]:
    """Of two or three numbers, unless `axes` says which."""
    fields = _fields(line)
    if len(fields) not in ((axes,) if axes else (2, 3)):
        expected = "three numbers, x, y and z" if axes == 3 else "two numbers, x and y"
        raise FaultError(place, f"expected {expected}, but found {quote(line)}")
    return [parse_coordinate(field, place) for field in fields]


def check_point_limit(count: int, place: Place) -> None:
    if count > MAX_POINTS:
        raise FaultError(place, f"holds more than the limit of {MAX_POINTS:,} points")


def to_points(
    coordinates: ArrayLike, place: Place, markers: Sequence[int] = (), may_be_scaled: bool = True
) -> Points:
    """From x and y in turn. `may_be_scaled` is false if the format's tool fixes the unit."""
    shape = np.array(coordinates, np.float64).reshape(-1, 2)
    check_point_limit(len(shape), place)
    x, y = shape.T
    if not (is_plain := (np.abs(shape) <= MAX_COORDINATE).all()):
        shape[np.isnan(x) | np.isnan(y)] = np.nan
    if markers and (are_equal := x == y).any():
        shape[are_equal & np.isin(x, markers)] = np.nan
    if not is_plain and (np.abs(shape) > MAX_COORDINATE).any():
        raise FaultError(place, f"a coordinate is beyond the limit of {MAX_COORDINATE:,} pixels")
    if (present := int(np.count_nonzero(np.isfinite(x)))) < MIN_POINTS:
        message = f"holds {counted(present, 'labelled point')}; a shape needs {MIN_POINTS}"
        raise FaultError(place, message if len(shape) else "holds no points", "too_few_points")
    points = shape.astype(np.float32)
    if not (span := span_of(points)):
        raise FaultError(place, "its points all coincide")
    if may_be_scaled and span < MIN_SHAPE_SPAN:
        raise FaultError(
            place,
            f"the points span only {span:.3g} pixels; coordinates must be in pixels, "
            "not in fractions of the image or in physical units",
        )
    return points


def to_depths(values: ArrayLike, points: Points) -> NDArray[np.float32] | None:
    """None if all are 0, as where flat shapes are stored with three axes."""
    depths = np.array(values, np.float32)
    if not len(depths):
        return None
    depths[np.isnan(points[:, 0])] = np.nan
    return depths if (np.abs(depths) > 0).any() else None


def clear_of_markers(points: NDArray[np.floating]) -> NDArray[np.float64]:
    """To three decimals, with a real point moved by 0.001 if it would read as a missing one."""
    rounded = points.astype(np.float64).round(3)
    x, y = rounded.T
    if (are_equal := x == y).any():
        x[are_equal & np.isin(x, USUAL_MARKERS)] += 0.001
    return rounded


def point_lines(
    points: NDArray[np.floating], depths: NDArray[np.float32] | None, missing: str
) -> str:
    rows = clear_of_markers(points)
    rows = rows if depths is None else np.column_stack([rows, depths])
    line, blank = (" ".join([cell] * rows.shape[1]) + "\n" for cell in ("%.3f", missing))
    return "".join([blank if math.isnan(row[0]) else line % tuple(row) for row in rows.tolist()])


def _fields(line: str) -> list[str]:
    # A comma is a decimal mark only where something else already separates x from y.
    fields = (_SEPARATOR.sub(" ", line) if "," in line or ";" in line else line).split()
    return fields[0].split(",") if len(fields) == 1 else fields
