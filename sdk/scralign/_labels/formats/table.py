"""CSV with a row for each face."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scralign._labels.annotation import Annotation, Box, LabelledImage
from scralign._labels.coordinates import (
    hidden_by,
    to_shape,
)
from scralign._labels.folder import Folder
from scralign._labels.formats.columns import Columns, is_header, parse_header
from scralign._labels.limits import MAX_LINE_LENGTH, MIN_POINTS
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.tables import (
    Row,
    check_width,
    decimal_mark,
    find_table,
    parse_cells,
)
from scralign._media.folders import is_image

_IMAGE_HEADERS = (
    r"(image|img|photo|picture|file)[\W_]*(file)?[\W_]*(name|path)|path",
    r"image|img|photo|picture|file",
    r"(image|img|photo|picture|file)[\W_]*id",
    r"name",
    r"id|specimen",
)
_FLAG_WORDS = {"true": 2, "yes": 2, "false": 0, "no": 0, "": math.nan}
_LONE_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?!\w)")
_ADVICE = (
    "a table needs a row for each face, under a header that names the image and each coordinate, "
    "such as image,x0,y0,x1,y1 or image,nose_x,nose_y"
)


class _Layout(NamedTuple):
    header: list[str]
    columns: Columns
    image: int
    uses_two: bool
    decimal_mark: str | None


def read_table(folder: Folder, file: Path, text: str) -> Iterator[Annotation]:
    table = find_table(text, folder.place(file), is_header)
    if table is None:
        _report_other_file(folder, file, text)
        return
    (place, header), rows = table
    columns = parse_header(header, place)
    first_rows = list(islice(rows, 100))
    image = _image_column(header, first_rows, columns, place)
    if unused := [
        header[column] for column in columns.others if column != image and header[column]
    ]:
        message = f"these columns are not used: {quote(', '.join(unused))}"
        folder.findings.add("note", "other_columns", place, message)
    uses_two = bool(columns.visible) and _uses_two(text, place, columns)
    layout = _Layout(
        header, columns, image, uses_two, decimal_mark(first_rows, columns.coordinates)
    )
    for row in chain(first_rows, rows):
        if not row[1][0].startswith("#") or len(row[1]) >= len(header):
            with folder.findings.catching():
                yield _annotation(row, layout, file)


def _report_other_file(folder: Folder, file: Path, text: str) -> None:
    lines = text[:MAX_LINE_LENGTH].split("\n")[:40]
    for number, line in enumerate(lines, 1):
        names_image = any(is_image(Path(cell)) for cell in re.split(r'[\s,;|"]+', line))
        if names_image and len(_LONE_NUMBER.findall(line)) >= 2 * MIN_POINTS:
            message = f"has no header that says which numbers are x and y; {_ADVICE}"
            raise FaultError(folder.place(file).at(number), message)
    message = "is not a WFLW list or a table of points, so it is not read"
    cause = message if file.suffix.lower() == ".txt" else f"is not read: {_ADVICE}"
    folder.findings.add("note", "other_file", folder.place(file), cause)


def _image_column(header: list[str], rows: list[Row], columns: Columns, place: Place) -> int:
    """The one that holds images' names; of several, the one with the fullest paths."""

    def fullness(column: int) -> int:
        cells = [row[column] for _, row in rows if column < len(row)]
        return sum(1 + ("/" in cell or "\\" in cell) for cell in cells if is_image(Path(cell)))

    named = [
        column
        for pattern in _IMAGE_HEADERS
        for column in columns.others
        if re.fullmatch(pattern, header[column], re.IGNORECASE)
    ]
    candidates = [column for column in named if fullness(column)]
    if not (candidates := candidates or list(filter(fullness, columns.others)) or named):
        raise FaultError(place, f"no column names the image; {_ADVICE}")
    return max(candidates, key=fullness)


def _uses_two(text: str, file: Place, columns: Columns) -> bool:
    _, rows = find_table(text, file, is_header) or (None, ())
    flags = columns.visible.values()
    return any(
        cells[column] in ("2", "2.0", "2,0")
        for _, cells in rows
        for column in flags
        if cells[column:]
    )


def _annotation(row: Row, layout: _Layout, file: Path) -> Annotation:
    header, columns, image, uses_two, mark = layout
    check_width(row, header)
    place, cells = row
    if len(cells) <= max(image, *columns.coordinates):
        message = f"has {len(cells)} fields, but the header has {len(header)}"
        raise FaultError(place, message, "point_count")
    cells = cells + [""] * (len(header) - len(cells))
    if not cells[image]:
        raise FaultError(place, "names no image", "missing_image")

    def numbers(chosen: list[int]) -> list[float]:
        return parse_cells(row, header, chosen, mark)

    def flag(column: int) -> float:
        word = cells[column].lower()
        return _FLAG_WORDS[word] if word in _FLAG_WORDS else numbers([column])[0]

    points = np.reshape(numbers(columns.coordinates), (-1, 2))
    flags = np.array(list(map(flag, columns.visible.values())))
    points[np.array(list(columns.visible), int)[hidden_by(flags, uses_two)]] = np.nan
    points[[point for point, column in columns.hidden.items() if flag(column) > 0]] = np.nan
    return Annotation(
        "csv",
        file,
        place,
        cells[image],
        to_shape(points, place),
        _box(numbers(columns.box), columns.box_has_size),
        columns.names,
        group="" if columns.group is None else cells[columns.group],
        part="" if columns.part is None else cells[columns.part],
    )


def _box(values: list[float], has_size: bool) -> Box | None:
    if not any(values) or any(map(math.isnan, values)):
        return None
    left, top, right, bottom = values
    return (left, top, left + right, top + bottom) if has_size else (left, top, right, bottom)


def format_csv(images: Sequence[LabelledImage], point_count: int) -> str:
    text = io.StringIO()
    table = csv.writer(text)
    coordinates = [f"{axis}{point}" for point in range(point_count) for axis in "xy"]
    table.writerow(["image", "confidence", "left", "top", "right", "bottom", *coordinates])
    for name, _, faces in images:
        # A spreadsheet would run a name such as =A1.jpg as a formula.
        cell = name if name[0].isalnum() or name[0] in "._" else f"./{name}"
        for face in faces:
            values = (face.confidence, *face.box, *face.points.ravel().tolist())
            table.writerow([cell, *(f"{value:.3f}" for value in values)])
    return text.getvalue()
