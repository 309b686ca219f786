"""The .tps files of morphometrics: many records a file, with y upward from the bottom edge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scralign_service.learning.data.coordinates import (
    Point,
    content_lines,
    is_point,
    parse_point,
    parse_point_count,
    quote,
    to_shape,
)
from scralign_service.learning.data.dataset import Annotation, read_annotated_image
from scralign_service.learning.data.folder import Folder
from scralign_service.learning.errors import DataError

_KEYWORD = re.compile(r"([A-Za-z]\w*)\s*=\s*(.*)")
_UNSUPPORTED = {"LM3": "three-dimensional landmarks", "OUTLINES": "outlines"}


@dataclass
class _Record:
    source: str
    declared: int = 0  # by LM= and by each curve's POINTS=
    points: list[Point] = field(default_factory=list)
    image: str = ""

    def check_count(self) -> None:
        if len(self.points) != self.declared:
            raise DataError(
                f"{self.source}: declares {self.declared} points, but holds {len(self.points)}"
            )


def read_tps(folder: Folder, file: Path) -> Iterator[Annotation]:
    records = _parse(folder.read_text(file), folder.name(file))
    if not records:
        raise DataError(f"{folder.name(file)}: holds no record; each starts with LM=")
    for record in records:
        yield _place_on_image(record, folder, file)


def _parse(text: str, name: str) -> list[_Record]:
    records: list[_Record] = []
    for where, line in content_lines(text, name):
        match = _KEYWORD.fullmatch(line)
        keyword, value = (match[1].upper(), match[2]) if match else ("", "")
        if keyword in _UNSUPPORTED and value != "0":
            raise DataError(f"{where}: {_UNSUPPORTED[keyword]} ({keyword}=) cannot be used")
        if keyword == "LM":
            records.append(_Record(f"{name}, record {len(records) + 1}"))
        if not records:
            if keyword == "IMAGE" or is_point(line):  # anything else is a title
                raise DataError(f"{where}: {quote(line)} comes before the first LM=")
            continue
        record = records[-1]
        if keyword in ("LM", "POINTS"):
            record.check_count()
            record.declared += parse_point_count(value, where)
        elif keyword == "IMAGE":
            if record.image:
                raise DataError(f"{where}: a second IMAGE= in one record; is an LM= line missing?")
            record.image = value.strip('"')
        elif not keyword:
            record.points.append(parse_point(line, where))
    return records


def _place_on_image(record: _Record, folder: Folder, file: Path) -> Annotation:
    record.check_count()
    points = to_shape(record.points, record.source)
    if not record.image:
        raise DataError(f"{record.source}: has no IMAGE= line")
    image = folder.find(file.parent, record.image)
    if image is None:
        raise DataError(f"{record.source}: the image {quote(record.image)} is not in the data set")
    height, width = read_annotated_image(image, record.source, grey=True).shape
    points[:, 1] = height - points[:, 1]
    if ((points >= 0) & (points <= (width, height))).all(axis=1).mean() < 0.5:
        raise DataError(
            f"{record.source}: most points lie outside {image.name} ({width}x{height}); "
            "was the image resized after it was annotated?"
        )
    return Annotation(file, record.source, image, points.astype(np.float32))
