"""Pairs the rows of boxes.csv files with annotations, one to one."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from scralign._folders import is_image
from scralign_service.learning.data.box_table import BOX_FILE, BoxRow, parse_box_table
from scralign_service.learning.data.coordinates import quote
from scralign_service.learning.data.dataset import Annotation, Box
from scralign_service.learning.data.folder import Folder
from scralign_service.learning.errors import DataError

# Wide enough for any detector, and for a few points (one eye) in the box of a whole face.
_MAX_CENTRE_OFFSET = 0.6  # of the box's side; 0.5 is its edge
_SIZE_RATIOS = (0.3, 20.0)  # the box's longer side over the points' longer side


def read_boxes(folder: Folder, annotations: list[Annotation]) -> dict[Annotation, Box]:
    by_file: defaultdict[Path, list[Annotation]] = defaultdict(list)
    for annotation in annotations:
        by_file[annotation.image].append(annotation)
        by_file[annotation.file].append(annotation)

    rows: dict[Annotation, BoxRow] = {}
    covering: dict[Path, Path] = {}  # a folder, and the table that must list all of its shapes
    for table in _find_tables(folder, {file.parent for file in by_file}):
        covering[table.parent] = table
        for row in parse_box_table(folder.read_text(table), folder.name(table)):
            named = _named_file(folder, table.parent, row)
            if named not in by_file:
                raise DataError(f"{row.where}: {quote(row.image)} has no annotation")
            annotation = min(by_file[named], key=lambda other: _centre_offset(other, row.box))
            _check_near(annotation, row)
            if annotation in rows:
                raise DataError(
                    f"{row.where}: a second box for {annotation.source}, "
                    f"after {rows[annotation].where}"
                )
            rows[annotation] = row
            covering.setdefault(annotation.file.parent, table)

    for annotation in annotations:
        expected = covering.get(annotation.file.parent) or covering.get(annotation.image.parent)
        if expected and annotation not in rows:
            raise DataError(f"{folder.name(expected)}: has no row for {annotation.source}")
    return {annotation: row.box for annotation, row in rows.items()}


def _find_tables(folder: Folder, directories: set[Path]) -> list[Path]:
    above = {parent for directory in directories for parent in directory.parents}
    inside = (path for path in directories | above if path.is_relative_to(folder.root))
    return [table for path in sorted(inside) for table in folder.entries(path, BOX_FILE)]


def _named_file(folder: Folder, directory: Path, row: BoxRow) -> Path:
    """A row names an image, or a .pts file with any extension or none."""
    stem = row.image.rpartition(".")[0] if is_image(Path(row.image)) else row.image
    file = folder.find(directory, row.image) or folder.find(directory, f"{stem}.pts")
    if file is None:
        raise DataError(f"{row.where}: the image {quote(row.image)} is not in the data set")
    return file


def _centre_offset(annotation: Annotation, box: Box) -> float:
    start, end = np.reshape(box, (2, 2))
    centre = (annotation.points.min(axis=0) + annotation.points.max(axis=0)) / 2
    return float(np.max(np.abs(centre - (start + end) / 2) / (end - start)))


def _check_near(annotation: Annotation, row: BoxRow) -> None:
    left, top, right, bottom = row.box
    ratio = max(right - left, bottom - top) / np.ptp(annotation.points, axis=0).max()
    centred = _centre_offset(annotation, row.box) <= _MAX_CENTRE_OFFSET
    if not (centred and _SIZE_RATIOS[0] <= ratio <= _SIZE_RATIOS[1]):
        (x0, y0), (x1, y1) = annotation.points.min(axis=0), annotation.points.max(axis=0)
        raise DataError(
            f"{row.where}: the box ({left:g}, {top:g}, {right:g}, {bottom:g}) does not fit the "
            f"points of {annotation.source}, which span ({x0:.0f}, {y0:.0f}, {x1:.0f}, {y1:.0f}); "
            "the columns are left, top, right, bottom in pixels, not x, y, width, height"
        )
