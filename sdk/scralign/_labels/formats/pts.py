"""The .pts files of 300-W and 300-VW: one shape a file, with (1, 1) the first pixel."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from scralign._labels.annotation import Annotation, Labels
from scralign._labels.coordinates import (
    USUAL_MARKERS,
    check_point_limit,
    is_point,
    parse_point,
    parse_point_count,
    point_lines,
    to_depths,
    to_points,
)
from scralign._labels.problems import FaultError, quote
from scralign._labels.source import Source

_HEADER_FIELD = re.compile(r"(version|n_points|image_size_[xy])[\s:]+(.*)", re.IGNORECASE)


def read(source: Source) -> Iterator[Annotation]:
    place, rows = source.place, _parse(source)
    points = to_points([row[:2] for row in rows], place, USUAL_MARKERS) - 1
    third = [value for row in rows for value in row[2:]]
    if any(third) and set(third) <= {0, 1, 2}:
        message = "its third column holds flags, but .pts has depths there; use a CSV for flags"
        raise FaultError(place, message)
    depths = to_depths(third, points)
    yield Annotation("pts", source.file, place, source.file.stem, points=points, depths=depths)


def _parse(source: Source) -> list[list[float]]:
    points: list[list[float]] = []
    declared, file = None, source.place
    has_braces = "{" in source.head
    opened = closed = False
    for place, line in source.content_lines():
        if closed:
            raise FaultError(place, f"{quote(line)} follows the closing brace")
        if line == "{" and not opened and not points:
            opened = True
        elif line == "}" and opened:
            closed = True
        elif not points and (field := _HEADER_FIELD.fullmatch(line)):
            if field[1].lower() == "n_points":
                declared = parse_point_count(field[2], place)
        elif opened or points or not has_braces or is_point(line):  # anything else is a title
            points.append(parse_point(line, place, len(points[0]) if points else None))
            check_point_limit(len(points), file)
    if opened and not closed:
        raise FaultError(file, "has no closing brace, so it may be cut short")
    if declared is not None and declared != len(points):
        raise FaultError(file, f"n_points is {declared}, but the file holds {len(points)} points")
    return points


def write(labels: Labels) -> Iterator[str]:
    [(_, shape)] = labels.shapes()
    yield format_pts(shape.points, shape.depths)


def format_pts(points: NDArray[np.floating], depths: NDArray[np.float32] | None = None) -> str:
    rows = point_lines(points.astype(float) + 1, depths, missing="nan")
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"
