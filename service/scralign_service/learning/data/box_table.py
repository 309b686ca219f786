"""The rows of a boxes.csv, however a spreadsheet saved them."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from scralign_service.learning.data.coordinates import parse_coordinate, quote
from scralign_service.learning.data.dataset import Box
from scralign_service.learning.errors import DataError

BOX_FILE = "boxes.csv"
BOX_COLUMNS = ("image", "left", "top", "right", "bottom")
_MAX_TITLE_ROWS = 20


@dataclass(frozen=True)
class BoxRow:
    where: str
    image: str
    box: Box


def parse_box_table(text: str, name: str) -> list[BoxRow]:
    for delimiter in ",;\t|":
        rows = _rows(text, name, delimiter)
        for where, cells in islice(rows, _MAX_TITLE_ROWS + 1):
            header = [cell.lower() for cell in cells]
            if set(BOX_COLUMNS) <= set(header):
                if repeated := [column for column in BOX_COLUMNS if header.count(column) > 1]:
                    raise DataError(f"{where}: the column {repeated[0]!r} appears twice")
                return [_parse_row(*row, header) for row in rows if row[1] != cells]
    first_line = text.strip().partition("\n")[0]
    raise DataError(
        f"{name}: needs a header with the columns {', '.join(BOX_COLUMNS)}, "
        f"but starts with {quote(first_line)}"
    )


def _rows(text: str, name: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield f"{name}, line {reader.line_num}", cells
    except csv.Error as error:
        raise DataError(f"{name}, line {reader.line_num}: {error}") from error


def _parse_row(where: str, cells: list[str], header: list[str]) -> BoxRow:
    if any(cells[len(header) :]):
        raise DataError(
            f"{where}: has {len(cells)} fields, but the header has {len(header)}; "
            "decimal commas need semicolons between the fields"
        )
    values = dict(zip(header, cells, strict=False))
    if empty := [column for column in BOX_COLUMNS if not values.get(column)]:
        raise DataError(f"{where}: has no value for {', '.join(empty)}")
    left, top, right, bottom = (
        parse_coordinate(values[column], f"{where}, {column}") for column in BOX_COLUMNS[1:]
    )
    if right <= left or bottom <= top:
        raise DataError(
            f"{where}: the box ({left:g}, {top:g}, {right:g}, {bottom:g}) is empty; "
            "right and bottom are coordinates, not a width and a height"
        )
    return BoxRow(where, values["image"], (left, top, right, bottom))
