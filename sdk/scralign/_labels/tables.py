"""The rows of a table, however a spreadsheet saved them."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from scralign._labels.coordinates import numbered_lines, parse_coordinate
from scralign._labels.limits import MAX_LINE_LENGTH
from scralign._labels.problems import FaultError, Place, quote

Row = tuple[Place, list[str]]

_MAX_TITLE_ROWS = 20
_THOUSANDS = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")
_FRACTION = re.compile(r"([.,])\d+$")
_GROUPING = {
    mark: re.compile(rf"^([+-]?[1-9]\d?)[\s'{other}](?=\d{{3}}(?!\d))")
    for mark, other in ((".", ","), (",", "."), (None, ""))
}


def find_table(
    text: str, file: Place, is_header: Callable[[list[str]], bool]
) -> tuple[Row, Iterator[Row]] | None:
    """The header, under any title, and the rows after it."""
    for delimiter in ",;\t|":
        with suppress(FaultError):
            rows = _rows(text, file, delimiter)
            for place, header in islice(rows, _MAX_TITLE_ROWS + 1):
                if is_header(header):
                    return (place, header), (row for row in rows if row[1] != header)
    return None


def check_width(row: Row, header: list[str]) -> None:
    place, cells = row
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
    grouping = _GROUPING[mark]
    return [
        parse_coordinate(grouping.sub(r"\1", cell), place, header[column])
        for column, cell in zip(columns, cells, strict=True)
    ]


def _rows(text: str, file: Place, delimiter: str) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        for _, line in numbered_lines(text):
            if len(line) > MAX_LINE_LENGTH:
                raise csv.Error(f"the next line is over {MAX_LINE_LENGTH:,} characters long")
            yield line

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield file.at(reader.line_num), cells
    except csv.Error as error:
        raise FaultError(file.at(reader.line_num), f"cannot be read further: {error}") from error
