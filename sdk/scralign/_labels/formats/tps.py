"""The .tps files of morphometrics: many records a file, with y upward from the bottom edge."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from scralign._labels.annotation import Annotation, Labels, TpsFields
from scralign._labels.coordinates import (
    is_point,
    parse_point,
    parse_point_count,
    point_lines,
    to_depths,
    to_points,
)
from scralign._labels.limits import MAX_POINTS
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.source import Source
from scralign._wording import printable

_Lines = list[tuple[Place, str]]

_KEYWORD = re.compile(r"([A-Za-z]\w*)\s*=\s*(.*)")
_RECORD_START = re.compile(r"LM3?\s*=", re.IGNORECASE)
_MARKERS = (-1, -999)


def read(source: Source) -> Iterator[Annotation]:
    for lines in _records(source):
        if not any(is_point(line) for _, line in lines) and re.search(r"=\s*0$", lines[0][1]):
            source.findings.add("note", "no_points", lines[0][0], "is not digitised yet", 1)
            continue
        with source.findings.catching():
            yield _parse(lines, source.file)


def _records(source: Source) -> Iterator[_Lines]:
    record: _Lines = []
    for place, line in source.content_lines():
        if _RECORD_START.match(line):
            if record:
                yield record
            record = [(place, line)]
        elif record:
            record.append((place, line))
            if len(record) > 2 * MAX_POINTS:
                raise FaultError(record[0][0], f"is over the limit of {MAX_POINTS:,} points")
        elif is_point(line) or line.upper().startswith("IMAGE="):  # anything else is a title
            raise FaultError(place, f"{quote(line)} comes before the first LM=")
    if not record:
        raise FaultError(source.place, "holds no record; each starts with LM=")
    yield record


def _parse(lines: _Lines, file: Path) -> Annotation:
    start = lines[0][0]
    rows: list[list[float]] = []
    counts: list[int] = []  # by LM= and by each curve's POINTS=
    fields: dict[str, str] = {}

    def check_count() -> None:
        if len(rows) != sum(counts):
            raise FaultError(start, f"declares {sum(counts)} points, but holds {len(rows)}")

    for place, line in lines:
        if not (match := _KEYWORD.fullmatch(line)):
            rows.append(parse_point(line, place, 3 if "LM3" in fields else 2))
            continue
        keyword, value = match[1].upper(), match[2]
        if keyword == "OUTLINES" and value != "0":
            raise FaultError(place, "outlines (OUTLINES=) cannot be used")
        if keyword in ("LM", "LM3", "POINTS"):
            check_count()
            counts.append(parse_point_count(value, place))
        elif keyword == "IMAGE" and keyword in fields:
            raise FaultError(place, "a second IMAGE= in one record; is an LM= line missing?")
        fields[keyword] = value
    check_count()
    points = to_points([row[:2] for row in rows], start, _MARKERS)
    if not (image := (fields.get("IMAGE") or fields.get("ID", "")).strip('"')):
        raise FaultError(start, "has no IMAGE= line, and no ID= to find its image by")
    kept = TpsFields(fields.get("SCALE", ""), fields.get("COMMENT", ""), tuple(counts[1:]))
    return Annotation(
        "tps",
        file,
        start,
        image,
        points=points,
        depths=to_depths([value for row in rows for value in row[2:]], points),
        identity=fields.get("ID", ""),
        tps=kept if any(kept) else None,
        y_up=True,
    )


def write(labels: Labels) -> Iterator[str]:
    for number, (image, shape) in enumerate(labels.shapes()):
        scale, comment, curves = shape.tps or ("", "", ())
        points = shape.points * (1.0, -1.0) + (0, image.size[1])
        lines = point_lines(points, shape.depths, missing="-1").splitlines(keepends=True)
        ends = list(accumulate([len(lines) - sum(curves), *curves]))
        yield f"LM{'' if shape.depths is None else 3}={ends[0]}\n{''.join(lines[: ends[0]])}"
        if curves:
            yield f"CURVES={len(curves)}\n"
        for first, end in pairwise(ends):
            yield f"POINTS={end - first}\n{''.join(lines[first:end])}"
        yield f"IMAGE={image.name}\nID={printable(shape.identity) or number}\n"
        for keyword, value in (("SCALE", scale.replace(",", ".")), ("COMMENT", comment)):
            yield f"{keyword}={value}\n" if value else ""
