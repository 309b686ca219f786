"""Checks that boxes are about their points, and pairs the rows of boxes.csv files with faces."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from scralign._labels.annotation import Annotation, Box, bounds_of, span_of
from scralign._labels.folder import Folder
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.source import Source
from scralign._labels.tables import check_width, decimal_mark, find_table, parse_cells
from scralign._media.folders import is_image
from scralign._wording import counted

BOX_COLUMNS = ("image", "left", "top", "right", "bottom")
# Wide enough for any detector, and for a few points (one eye) in the box of a whole face.
_MAX_CENTRE_OFFSET = 0.6  # of the box's side; 0.5 is its edge
_SIZE_RATIOS = (0.3, 20.0)  # the box's longer side over the points' longer side
_MAX_FACES_OF_A_ROW = 1000


@dataclass(frozen=True)
class BoxRow:
    place: Place
    image: str
    box: Box


def _parse_box_table(source: Source) -> list[BoxRow]:
    table = find_table(source, lambda cells: set(BOX_COLUMNS) <= set(map(str.lower, cells)))
    if table is None:
        raise FaultError(
            source.place,
            f"needs a header with the columns {', '.join(BOX_COLUMNS)}, "
            f"but starts with {quote(source.head.strip().partition(chr(10))[0])}",
        )
    (place, cells), rows = table
    header = [cell.lower() for cell in cells]
    if repeated := [column for column in BOX_COLUMNS if header.count(column) > 1]:
        raise FaultError(place, f"the column {repeated[0]!r} appears twice")
    columns = [header.index(name) for name in BOX_COLUMNS[1:]]
    first_rows = list(islice(rows, 100))
    mark = decimal_mark(first_rows, columns)
    boxes = []
    for row in chain(first_rows, rows):
        with source.findings.catching(faces=0):
            check_width(row, header)
            image = dict(zip(header, row[1], strict=False)).get("image", "")
            boxes.append(_box_row(row[0], image, parse_cells(row, header, columns, mark)))
    return boxes


def _box_row(place: Place, image: str, edges: list[float]) -> BoxRow:
    empty = [name for name, edge in zip(BOX_COLUMNS[1:], edges, strict=True) if math.isnan(edge)]
    if empty or not image:
        raise FaultError(place, f"has no value for {', '.join(empty) or 'image'}")
    left, top, right, bottom = edges
    if right <= left or bottom <= top:
        raise FaultError(
            place,
            f"the box ({left:g}, {top:g}, {right:g}, {bottom:g}) is empty; "
            "right and bottom are coordinates, not a width and a height",
        )
    return BoxRow(place, image, (left, top, right, bottom))


def drop_stray_boxes(folder: Folder, faces: list[Annotation]) -> None:
    for face in faces:
        if face.box and (objection := _objection(face, face.box)):
            message = f"{objection}; the bounds of the points are used"
            folder.findings.add("warning", "box", face.place, message)
            face.box = None


def apply_box_tables(folder: Folder, faces: list[Annotation]) -> list[Annotation]:
    """Returns the faces, but for those under a table that cannot be read at all."""
    tables = folder.box_tables(file for face in faces for file in (face.image, face.file))
    if not tables:
        return faces
    by_file: defaultdict[Path, list[Annotation]] = defaultdict(list)
    for face in faces:
        by_file[face.image].append(face)
        by_file[face.file].append(face)

    rows: dict[Annotation, Place] = {}
    covering: dict[Path, Path] = {}  # a folder, and the table that should list all of its faces
    for table in tables:
        covering[table.parent] = table
        with folder.findings.catching(faces=0):
            for row in _parse_box_table(Source(folder, table)):
                if paired := _pair(folder, table, row, by_file, rows):
                    covering.setdefault(paired.file.parent, table)

    working = {place.file for place in rows.values()}
    lost: defaultdict[Path, list[Annotation]] = defaultdict(list)
    for face in faces:
        expected = covering.get(face.file.parent) or covering.get(face.image.parent)
        if expected and face.box is None:
            if folder.name(expected) in working:
                message = f"has no row for {face.place}, so the bounds of its points are used"
                folder.findings.add("warning", "box", folder.place(expected), message)
            else:
                lost[expected].append(face)
    for table, left_out in lost.items():
        message = f"gives no usable box for its {counted(len(left_out), 'shape')}; fix or remove it"
        folder.findings.add("error", "box", folder.place(table), message, len(left_out))
    unusable = {face for left_out in lost.values() for face in left_out}
    return [face for face in faces if face not in unusable]


def _pair(
    folder: Folder,
    table: Path,
    row: BoxRow,
    by_file: dict[Path, list[Annotation]],
    rows: dict[Annotation, Place],
) -> Annotation | None:
    """A row names an image, or a .pts file with any extension or none."""
    stem = row.image.rpartition(".")[0] if is_image(Path(row.image)) else row.image
    file = folder.find(table.parent, row.image) or folder.find(table.parent, f"{stem}.pts")
    if file is None or file not in by_file:
        cause = "has no usable annotation" if file else "is not in the data set"
        folder.findings.add("warning", "box", row.place, f"{quote(row.image)} {cause}")
        return None
    with folder.findings.catching(faces=0):
        if len(by_file[file]) > _MAX_FACES_OF_A_ROW:
            message = f"{quote(row.image)} has over {_MAX_FACES_OF_A_ROW:,} shapes to choose from"
            raise FaultError(row.place, message, "box")
        face = min(by_file[file], key=lambda other: _centre_offset(other, row.box))
        if objection := _objection(face, row.box):
            advice = "the columns are left, top, right, bottom in pixels, not x, y, width, height"
            raise FaultError(row.place, f"for {face.place}, {objection}; {advice}", "box")
        if face in rows:
            raise FaultError(row.place, f"a second box for {face.place}, after {rows[face]}", "box")
        rows[face], face.box = row.place, row.box
        return face
    return None


def _centre_offset(face: Annotation, box: Box) -> float:
    left, top, right, bottom = box
    x0, y0, x1, y1 = bounds_of(face.points)
    across = abs(x0 + x1 - left - right) / (right - left)
    return max(across, abs(y0 + y1 - top - bottom) / (bottom - top)) / 2


def _objection(face: Annotation, box: Box) -> str | None:
    left, top, right, bottom = box
    if right - left > 1 and bottom - top > 1:
        ratio = max(right - left, bottom - top) / span_of(face.points)
        centred = _centre_offset(face, box) <= _MAX_CENTRE_OFFSET
        if centred and _SIZE_RATIOS[0] <= ratio <= _SIZE_RATIOS[1]:
            return None
    spanned = ", ".join(f"{edge:.0f}" for edge in bounds_of(face.points))
    return (
        f"the box ({left:g}, {top:g}, {right:g}, {bottom:g}) does not fit the points, "
        f"which span ({spanned})"
    )
