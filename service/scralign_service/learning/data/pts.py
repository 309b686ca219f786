"""The .pts files of 300-W: one shape a file, beside its image, with (1, 1) the first pixel."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scralign._folders import IMAGE_SUFFIXES, is_image
from scralign_service.learning.data.coordinates import (
    Point,
    content_lines,
    is_point,
    parse_point,
    parse_point_count,
    quote,
    to_shape,
)
from scralign_service.learning.data.dataset import Annotation
from scralign_service.learning.data.folder import Folder
from scralign_service.learning.errors import DataError

_HEADER_FIELD = re.compile(r"(version|n_points|image_size_[xy])[\s:]+(.*)", re.IGNORECASE)


def read_pts(folder: Folder, file: Path) -> Iterator[Annotation]:
    name = folder.name(file)
    points = to_shape(_parse(folder.read_text(file), name), name) - 1
    yield Annotation(file, name, _find_image(folder, file), points.astype(np.float32))


def format_pts(points: NDArray[np.floating]) -> str:
    rows = "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in points.tolist())
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"


def _parse(text: str, name: str) -> list[Point]:
    points: list[Point] = []
    declared = None
    has_braces = "{" in text
    opened = closed = False
    for where, line in content_lines(text, name):
        if closed:
            raise DataError(f"{where}: {quote(line)} follows the closing brace")
        if line == "{" and not opened and not points:
            opened = True
        elif line == "}" and opened:
            closed = True
        elif not points and (field := _HEADER_FIELD.fullmatch(line)):
            if field[1].lower() == "n_points":
                declared = parse_point_count(field[2], where)
        elif opened or points or not has_braces or is_point(line):  # anything else is a title
            points.append(parse_point(line, where))
    if opened and not closed:
        raise DataError(f"{name}: has no closing brace, so it may be cut short")
    if declared is not None and declared != len(points):
        raise DataError(f"{name}: n_points is {declared}, but the file holds {len(points)} points")
    return points


def _find_image(folder: Folder, file: Path) -> Path:
    """name.pts and name.jpg.pts belong to name.jpg; so does name_2.pts, without a name_2.jpg."""
    for stem in (file.stem, re.sub(r"_\d{1,3}$", "", file.stem)):
        entries = folder.entries(file.parent, stem, *(stem + suffix for suffix in IMAGE_SUFFIXES))
        images = [entry for entry in entries if is_image(entry) and entry.is_file()]
        images = [image for image in images if stem in (image.stem, image.name)] or images
        if len(images) > 1:
            names = " or ".join(image.name for image in images)
            raise DataError(f"{folder.name(file)}: could belong to {names}; keep one of them")
        if images:
            return images[0]
    raise DataError(
        f"{folder.name(file)}: there is no image of that name beside it "
        f"({', '.join(IMAGE_SUFFIXES)})"
    )
