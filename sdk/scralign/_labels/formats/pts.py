"""The .pts files of 300-W and 300-VW: one shape a file, with (1, 1) the first pixel."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scralign._labels.annotation import Annotation
from scralign._labels.coordinates import (
    Point,
    check_point_limit,
    content_lines,
    is_point,
    parse_point,
    parse_point_count,
    to_shape,
)
from scralign._labels.folder import Folder
from scralign._labels.problems import FaultError, Place, quote

_HEADER_FIELD = re.compile(r"(version|n_points|image_size_[xy])[\s:]+(.*)", re.IGNORECASE)


def read_pts(folder: Folder, file: Path, text: str) -> Iterator[Annotation]:
    place = folder.place(file)
    yield Annotation("pts", file, place, file.stem, to_shape(_parse(text, place), place) - 1)


def _parse(text: str, file: Place) -> list[Point]:
    points: list[Point] = []
    declared = None
    has_braces = "{" in text
    opened = closed = False
    for place, line in content_lines(text, file):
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
            points.append(parse_point(line, place))
            check_point_limit(len(points), file)
    if opened and not closed:
        raise FaultError(file, "has no closing brace, so it may be cut short")
    if declared is not None and declared != len(points):
        raise FaultError(file, f"n_points is {declared}, but the file holds {len(points)} points")
    return points


def format_pts(points: NDArray[np.floating]) -> str:
    rows = "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in points.tolist())
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"
