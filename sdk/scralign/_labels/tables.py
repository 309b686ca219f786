"""The rows of a table, however a spreadsheet saved them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from scralign._labels.coordinates import parse_coordinate
from scralign._labels.limits import MAX_COORDINATE
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.source import Source

Row = tuple[Place, list[str]]

_MAX_TITLE_ROWS = 20
_THOUSANDS = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")
_FRACTION = re.compile(r"([.,])\d+$")
_GROUPING = {
    mark: re.compile(rf"^([+-]?[1-9]\d?)[\s'{other}](?=\d{{3}}(?!\d))")
    for mark, other in ((".", ","), (",", "."), (None, ""))
}


def find_table(
    source: Source, is_header: Callable[[list[str]], bool]
) -> tuple[Row, Iterator[Row]] | None:
    """The header, under any title, and the rows after it."""
    for delimiter in ",;\t|":
        with suppress(FaultError):
            rows = _rows(source, delimiter)
            for place, header in islice(rows, _MAX_TITLE_ROWS + 1):
                if is_header(header):
                    return (place, header), (row for row in rows if row[1] != header)
    return None


def check_width(row: Row, header: list[str], last_needed: int = -1) -> None:
    place, cells = row
    if len(cells) <= last_needed:
        message = f"has {len(cells)} fields, but the header has {len(header)}"
        raise FaultError(place, message, "point_count")
    if any(cells[len(header) :]):
        raise FaultError(
            place,
            f"has {len(cells)} fields, but the header has {len(header)}; "
            "decimal commas need semicolons between the fields",
        )


def decimal_mark(rows: list[Row], columns: Sequence[int]) -> str | None:
    """If the rows show it: 920.5 does, while 1.234 may be a thousand and more."""
    cells = [row[column] for _, row in rows for column in columns if column < len(row)]
    telling = (_FRACTION.search(cell) for cell in cells if not _THOUSANDS.fullmatch(cell))
    marks = {match[1] for match in telling if match}
    return marks.pop() if len(marks) == 1 else None


def parse_cells(
    row: Row, header: list[str], columns: Sequence[int], mark: str | None
) -> list[float]:
    """NaN for an empty cell. Thousands separators are dropped, unless they are in doubt."""
    place, cells = row[0], [row[1][column] if column < len(row[1]) else "" for column in columns]
    mark = mark or decimal_mark([row], columns)
    # Where no number is whole, three decimals are the table's format.
    if not mark and any(map(str.isdecimal, cells)):
        for doubtful in filter(_THOUSANDS.fullmatch, cells):
            message = "may hold a thousands separator, or be a fraction; save it without separators"
            raise FaultError(place, f"{quote(doubtful)} {message}")
    if mark != "," and "_" not in "".join(cells):
        with suppress(ValueError):  # many times as fast, for all but the odd row
            values = [float(cell or "nan") for cell in cells]
            if not [value for value in values if abs(value) > MAX_COORDINATE]:
                return values
    grouping = _GROUPING[mark]
    return [
        parse_coordinate(grouping.sub(r"\1", cell), place, header[column])
        for column, cell in zip(columns, cells, strict=True)
    ]


def csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()


def number_cells(values: ArrayLike) -> list[str]:
    return ["" if math.isnan(value) else f"{value:.3f}" for value in np.ravel(values).tolist()]


def as_path_cell(name: str) -> str:
    """A spreadsheet would run a name such as =A1.jpg as a formula."""
    return name if name[0].isalnum() or name[0] in "._" else f"./{name}"


def as_text_cell(text: str) -> str:
    return f"'{text}" if text.startswith(tuple("=+-@'")) else text


def from_text_cell(cell: str) -> str:
    return cell.removeprefix("'")


def _rows(source: Source, delimiter: str) -> Iterator[Row]:
    lines = (line for _, line in source.lines())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield source.place.at(reader.line_num), cells
    except csv.Error as error:
        place = source.place.at(reader.line_num)
        raise FaultError(place, f"cannot be read further: {error}") from error
