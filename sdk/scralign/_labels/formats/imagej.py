"""ImageJ's Results table, from measuring multi-point selections: a row for each point."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, groupby, islice
from pathlib import Path

from scralign._labels.annotation import Annotation
from scralign._labels.coordinates import is_number, to_points
from scralign._labels.formats.columns import is_header as is_wide_header
from scralign._labels.limits import MAX_POINTS
from scralign._labels.problems import FaultError
from scralign._labels.source import Source
from scralign._labels.tables import Row, check_width, decimal_mark, find_table, parse_cells
from scralign._media.folders import is_image


def _is_header(cells: list[str]) -> bool:
    """One X and one Y, and a Label or else the unnamed column that counts the rows."""
    names = [cell.lower() for cell in cells]
    has_one_point = names.count("x") == names.count("y") == 1 and not is_wide_header(cells)
    return has_one_point and ("label" in names or names[0] in ("", "x"))


def recognises(source: Source) -> bool:
    return bool(find_table(source, _is_header))


def read(source: Source) -> Iterator[Annotation]:
    (place, header), rows = find_table(source, _is_header) or ((source.place, []), iter(()))
    column = {name.lower(): number for number, name in enumerate(header)}
    xy = [column["x"], column["y"]]

    def cell(row: Row, name: str) -> str:
        return "".join(row[1][column[name] :][:1]) if name in column else ""

    if not (first_rows := list(islice(rows, 100))):
        raise FaultError(source.place, "has a header, but no rows")
    areas = (cell(row, "area").replace(",", ".") for row in first_rows)
    if all(is_number(area) and float(area) > 1 for area in areas):
        source.pass_over("holds ImageJ's measurements of areas, not of points, so it is not read")
        return
    namesakes = source.folder.images.inside(source.file.parent, source.file.stem)
    labels = {_image(cell(row, "label")) for row in first_rows} - {""}
    named = [each for each in labels if is_image(Path(each)) or source.folder.images.anywhere(each)]
    if not (named if labels else namesakes):
        advice = "tick Display label in ImageJ's Set Measurements"
        source.pass_over(f"is not read, since no Label names an image; {advice}")
        return
    # ImageJ writes three decimals, and no thousands separator.
    has_commas = any("," in cell(row, axis) for row in first_rows for axis in "xy")
    mark = decimal_mark(first_rows, xy) or ("," if has_commas else ".")

    def selection(row: Row) -> tuple[str, ...]:
        return _image(cell(row, "label")) or source.file.stem, cell(row, "slice")

    for (image, _), group in groupby(chain(first_rows, rows), selection):
        own = list(islice(group, MAX_POINTS + 1))
        place = own[0][0]
        with source.findings.catching():
            for row in own:
                check_width(row, header, max(xy))
            points = to_points([parse_cells(row, header, xy, mark) for row in own], place)
            yield Annotation("imagej", source.file, place, image, points=points)


@lru_cache(maxsize=16)  # every point of a shape repeats it
def _image(label: str) -> str:
    """A label is the window's title, then any selection's name and any slice's, after colons."""
    parts = label.split(":")
    images = [part for part in parts if is_image(Path(part))]
    return images[-1] if images else parts[-1]
