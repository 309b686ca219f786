"""CSV with a row for each shape, which SLEAP's analysis files are too."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scralign._labels.annotation import Annotation, Box, Labels, are_numbered
from scralign._labels.coordinates import USUAL_MARKERS, clear_of_markers, to_depths, to_points
from scralign._labels.formats.columns import Columns, is_header, parse_header
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.source import Source
from scralign._labels.tables import (
    Row,
    as_path_cell,
    as_text_cell,
    check_width,
    csv_line,
    decimal_mark,
    find_table,
    number_cells,
    parse_cells,
)
from scralign._media.folders import fold, is_image
from scralign._runtime import MIN_POINTS

_IMAGE_HEADERS = (
    r"(image|img|photo|picture|file)[\W_]*(file)?[\W_]*(name|path)|path",
    r"image|img|photo|picture|file",
    r"(image|img|photo|picture|file)[\W_]*id",
    r"name",
    r"id|specimen",
)
_FLAGS = {"true": 2, "yes": 2, "false": 0, "no": 0, "": math.nan, "0": 0, "1": 1, "2": 2}
_LONE_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?!\w)")
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|(sum|average|mean):?", re.IGNORECASE)
_TOTAL_ROUNDING = 0.5  # a total may be saved without decimals
_ADVICE = (
    "a table needs a row for each shape, under a header that names the image and each coordinate, "
    "such as image,x0,y0,x1,y1 or image,nose_x,nose_y"
)


class _Layout(NamedTuple):
    header: list[str]
    columns: Columns
    image: int | str
    """Its column, or the video that all rows are of."""
    track: int | None
    uses_two: bool
    """The flags are COCO's. With no 2 among them, 1 is visible and 0 is hidden."""
    decimal_mark: str | None


def read(source: Source) -> Iterator[Annotation]:
    table = find_table(source, is_header)
    if table is None:
        _report_other_file(source)
        return
    (place, header), rows = table
    if "coords" in map(str.lower, header):
        message = "is DeepLabCut's, but its first column does not start scorer, bodyparts, coords"
        raise FaultError(place, message)
    columns = parse_header(header, place)
    if not (first_rows := list(islice(rows, 100))):
        raise FaultError(source.place, "has a header, but no rows")
    named = {header[column].lower(): column for column in columns.others if header[column]}
    image: int | str
    if columns.frame is None:
        image, track = _image_column(header, first_rows, columns, place), None
    else:
        image = named["video_path"] if "video_path" in named else _video(source)
        track = named.get("track")
        named = {name: column for name, column in named.items() if not name.endswith("score")}
    if unused := [header[column] for column in named.values() if column not in (image, track)]:
        message = f"these columns are not used: {quote(', '.join(unused))}"
        source.findings.add("note", "other_columns", place, message)
    mark = decimal_mark(first_rows, columns.coordinates)
    layout = _Layout(header, columns, image, track, _uses_two(source, columns), mark)
    shapes = _annotations(chain(first_rows, rows), layout, source)
    yield from shapes if columns.frame is None else _without_totals(shapes, source)


def _annotations(rows: Iterable[Row], layout: _Layout, source: Source) -> Iterator[Annotation]:
    for row in rows:
        if not row[1][0].startswith("#") or len(row[1]) >= len(layout.header):
            with source.findings.catching():
                yield _annotation(row, layout, source.file)


def _without_totals(shapes: Iterable[Annotation], source: Source) -> Iterator[Annotation]:
    """SLEAP's rows name no image, so a spreadsheet's total would pass for one more track."""
    sums: NDArray[np.float64] = np.zeros(1)
    count = 0
    for shape in shapes:
        points = np.nan_to_num(shape.points)
        is_sum = count > 1 and np.abs(points - sums).max() <= _TOTAL_ROUNDING
        if is_sum or _TOTAL.fullmatch(shape.identity):
            message = "is a spreadsheet's total or average, so it is not read"
            source.findings.add("note", "total_row", shape.place, message)
        else:
            sums, count = sums + points, count + 1
            yield shape


def _report_other_file(source: Source) -> None:
    for number, line in enumerate(source.head.split("\n", 40)[:40], 1):
        names_image = any(is_image(Path(cell)) for cell in re.split(r'[\s,;|"]+', line))
        if names_image and len(_LONE_NUMBER.findall(line)) >= 2 * MIN_POINTS:
            message = f"has no header that says which numbers are x and y; {_ADVICE}"
            raise FaultError(source.place.at(number), message)
    if "\0" in source.head:
        source.pass_over("is not text, so it is not read")
    elif source.file.suffix.lower() == ".txt":
        source.pass_over(
            "is not a table of points, or a list of WFLW, CelebA or YOLO, so it is not read"
        )
    else:
        source.pass_over(f"is not read: {_ADVICE}")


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


def _video(source: Source) -> str:
    """SLEAP names its file after the video: project.000_video.analysis.csv."""
    stem = fold(source.file.stem).removesuffix(".analysis")
    if own := re.search(r"\.\d{3}_(.+)", stem):
        return own[1]
    beside = source.folder.videos(source.file.parent)
    videos = [video for video in beside if fold(video.stem) in stem] or beside
    if len(videos) != 1:
        message = "holds a video's frames, but not its name; name the file after the video"
        raise FaultError(source.place, message, "missing_image")
    return videos[0].name


def _uses_two(source: Source, columns: Columns) -> bool:
    if not (flags := columns.visible.values()):
        return False
    _, rows = find_table(source, is_header) or (None, ())
    twos = {"2", "2.0", "2,0", "2.000"}
    return any(
        cells[column] in twos
        for _, cells in rows
        if not twos.isdisjoint(cells)
        for column in flags
        if column < len(cells)
    )


def _annotation(row: Row, layout: _Layout, file: Path) -> Annotation:
    header, columns, image, track, uses_two, mark = layout
    check_width(row, header, max(*columns.coordinates, image if isinstance(image, int) else 0))
    place, cells = row
    cells = cells + [""] * (len(header) - len(cells))
    if not (name := cells[image] if isinstance(image, int) else image):
        raise FaultError(place, "names no image", "missing_image")

    def numbers(chosen: list[int]) -> list[float]:
        return parse_cells(row, header, chosen, mark) if chosen else []

    def flag(column: int) -> float:
        word = cells[column].lower()
        return _FLAGS[word] if word in _FLAGS else numbers([column])[0]

    def by_point(chosen: dict[int, int], values: list[float]) -> NDArray[np.float64]:
        array = np.full(len(columns.names), np.nan)
        array[list(chosen)] = values
        return array

    coordinates, hidden = np.reshape(numbers(columns.coordinates), (-1, 2)), None
    if columns.visible or columns.hidden:
        seen, covered = (
            by_point(chosen, list(map(flag, chosen.values())))
            for chosen in (columns.visible, columns.hidden)
        )
        if uses_two:
            coordinates[seen <= 0] = np.nan
        if not (np.isnan(seen) & np.isnan(covered)).all():
            hidden = (seen == 1 if uses_two else seen < 0.5) | (covered >= 0.5)
    points = to_points(coordinates, place, USUAL_MARKERS)
    face = Annotation("csv", file, place, name, points=points, hidden=hidden, names=columns.names)
    face.box = _box(numbers(columns.box), columns.box_has_size)
    if columns.depths:
        depths = by_point(columns.depths, numbers(list(columns.depths.values())))
        face.depths = to_depths(depths, points)
    face.group, face.part, face.identity = (
        "" if column is None else cells[column] for column in (columns.group, columns.part, track)
    )
    if columns.frame is not None:
        if not (frame := re.fullmatch(r"(\d{1,9})([.,]0*)?", cells[columns.frame])):
            raise FaultError(place, f"{quote(cells[columns.frame])} is not a frame's number")
        face.format, face.frame = "sleap", None if is_image(Path(name)) else int(frame[1])
    return face


def _box(values: list[float], has_size: bool) -> Box | None:
    if not any(values) or any(map(math.isnan, values)):
        return None
    left, top, right, bottom = values
    return (left, top, left + right, top + bottom) if has_size else (left, top, right, bottom)


def write(labels: Labels) -> Iterator[str]:
    shapes = [shape for _, shape in labels.shapes()]
    # A model's fits have these columns even if there are none.
    fields = ["confidence"] * all(shape.confidence is not None for shape in shapes)
    has_boxes = not shapes or any(shape.box for shape in shapes)
    has_depths = any(shape.depths is not None for shape in shapes)
    has_flags = any(shape.hidden is not None for shape in shapes)
    has_parts = any(image.part for image in labels.images)
    has_groups = any(image.group for image in labels.images)
    header = ["image", *fields, *["left", "top", "right", "bottom"] * has_boxes]
    header += _point_columns(labels, ["z"] * has_depths + ["hidden"] * has_flags)
    header += ["split"] * has_parts + ["group"] * has_groups
    measures = _measure_names(labels, header)
    header += map(as_text_cell, measures)
    # Excel reads a CSV as UTF-8 only after a byte-order mark, which trips other programs.
    is_ascii = all(text.isascii() for text in chain(header, (each.name for each in labels.images)))
    yield ("" if is_ascii else "\ufeff") + csv_line(header)
    blanks = [""] * len(labels.names)
    for image, shape in labels.shapes():
        row = [as_path_cell(image.name), *(f"{shape.confidence:.3f}" for _ in fields)]
        if has_boxes:
            row += number_cells(shape.box or [math.nan] * 4)
        row += number_cells(clear_of_markers(shape.points))
        if has_depths:
            row += blanks if shape.depths is None else number_cells(shape.depths)
        if has_flags:
            row += (
                blanks if shape.hidden is None else [f"{each:d}" for each in shape.hidden.tolist()]
            )
        row += [image.part] * has_parts + [as_text_cell(image.group)] * has_groups
        row += number_cells([(shape.measures or {}).get(name, math.nan) for name in measures])
        yield csv_line(row)


def _measure_names(labels: Labels, header: list[str]) -> list[str]:
    """Those that a reader would not take for a point's, a box's or a group's column."""
    names = []
    for name in dict.fromkeys(key for _, shape in labels.shapes() for key in shape.measures or ()):
        with suppress(FaultError):
            if len(header) in parse_header([*header, name], Place("")).others:
                names.append(name)
                continue
        labels.lost.append(f"the measure {quote(name)}, which would be taken for another column")
    return names


def _point_columns(labels: Labels, extras: list[str]) -> list[str]:
    """In the first style that reads back. x and y come first, for programs that count columns."""

    def styled(pattern: str) -> list[str]:
        pairs = [(point, axis) for point in range(len(labels.names)) for axis in "xy"]
        pairs += [(point, role) for role in extras for point in range(len(labels.names))]
        return [
            as_text_cell(pattern.format(number=point, name=labels.names[point], role=role))
            for point, role in pairs
        ]

    if not are_numbered(labels.names):
        for header in map(styled, ("{name}_{role}", "{name}.{role}")):
            with suppress(FaultError):
                columns = parse_header(header, Place(""))
                if columns.names == labels.names and not columns.others:
                    return header
        labels.lost.append("these points' names, which would be taken for other columns")
    return styled("{role}{number}")
