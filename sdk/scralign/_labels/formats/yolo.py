"""YOLO-pose: a .txt for each image, in fractions of its size, and a YAML file for them all."""

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from scralign._labels.annotation import Annotation, Labels
from scralign._labels.coordinates import is_number, parse_coordinate, to_points
from scralign._labels.documents import Object, as_names, as_object
from scralign._labels.folder import Folder
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.source import Source

CONFIG_SUFFIXES = (".yaml", ".yml")
_MAX_CONFIG_BYTES = 2**20
_BOX_END = 5  # a class, then the box's centre and size
_TOLERANCE = 0.01  # Ultralytics drops an image that has a coordinate further outside it


class _Config(NamedTuple):
    point_count: int
    values_a_point: int
    classes: Object
    names: Object


def recognises(source: Source) -> bool:
    rows = [line.split() for line in source.first_lines() if not line.startswith("#")]
    return any(
        len(row) >= _BOX_END
        and row[0].isdecimal()
        and all(is_number(each) and 0 <= float(each.replace(",", ".")) <= 2 for each in row[1:5])
        and any(not each.isdecimal() for each in row[1:5] + row[5:7])
        for row in rows
    )


def read(source: Source) -> Iterator[Annotation]:
    rows = [(place, line.split()) for place, line in source.content_lines()]
    rows = rows[next(n for n, (_, row) in enumerate(rows) if is_number(row[0])) :]  # after a title
    if all(len(row) <= _BOX_END + 1 for _, row in rows):
        source.pass_over("holds YOLO's boxes but no keypoints, so it is not read")
        return
    if not (config := _config(source.folder, source.file.parent) or _guess(rows[0][1])):
        cause = "is like YOLO's labels, but no .yaml above it has a kpt_shape, so it is not read"
        source.pass_over(cause)
        return
    image, step = _image(source), config.values_a_point
    uses_two = step == 3 and any(each[:1] == "2" for _, row in rows for each in row[7::3])
    for place, row in rows:
        with source.findings.catching():
            yield _annotation(source, place, row, config, image, uses_two)


def _annotation(
    source: Source, place: Place, row: list[str], config: _Config, image: str, uses_two: bool
) -> Annotation:
    count, step, classes, names = config
    end = _BOX_END + count * step
    if len(row) not in (end, end + 1):  # a prediction ends in its confidence
        message = f"has {len(row)} numbers, not a class, a box and {count} points of {step}"
        raise FaultError(place, message, "point_count")
    x, y, width, height, *rest = (parse_coordinate(each, place) for each in row[1:end])
    values = np.reshape(rest, (count, step))
    points = values[:, :2].copy()
    if step == 3:
        points[~(values[:, 2] >= 0.5)] = np.nan
    else:
        points[(points < -_TOLERANCE).any(1) | (points == 0).all(1)] = np.nan
    if (np.abs(points) > 2).any():
        raise FaultError(place, "its points are not in fractions of the image's size")
    category = classes.get(row[0])
    own = as_names(names.get(row[0]) or names.get(category) if isinstance(category, str) else None)
    return Annotation(
        "yolo",
        source.file,
        place,
        image,
        points=to_points(points, place, may_be_scaled=False),
        box=(x - width / 2, y - height / 2, x + width / 2, y + height / 2),
        hidden=values[:, 2] == 1 if uses_two else None,
        names=own if own and len(own) == count else None,
        category=category if isinstance(category, str) else row[0],
        in_fractions=True,
    )


def _guess(row: list[str]) -> _Config | None:
    """With no YAML file, only flags tell keypoints from a polygon."""
    values = row[_BOX_END:]
    are_flags = all(each.rstrip("0").rstrip(".") in ("", "1", "2") for each in values[2::3])
    return _Config(len(values) // 3, 3, {}, {}) if are_flags and not len(values) % 3 else None


def _config(folder: Folder, directory: Path) -> _Config | None:
    """From the nearest YAML file above that has a kpt_shape."""
    if directory not in folder.memo:
        found = (_load(folder, file) for file in folder.with_suffix(directory, CONFIG_SUFFIXES))
        config = next(filter(None, found), None)
        if not config and folder.may_look_in(directory.parent) and directory != directory.parent:
            config = _config(folder, directory.parent)
        folder.memo[directory] = config
    known = folder.memo[directory]
    return known if isinstance(known, _Config) else None


def _load(folder: Folder, file: Path) -> _Config | None:
    with folder.findings.catching(faces=0):
        source = Source(folder, file)
        if "kpt_shape" not in source.head:
            folder.used.discard(file)
            return None
        try:
            # This loader gives only text, lists and dicts, and merges nothing.
            text = Source(folder, file, _MAX_CONFIG_BYTES).text
            document = as_object(yaml.load(text, yaml.BaseLoader))
        except (yaml.YAMLError, RecursionError) as error:
            raise FaultError(source.place, f"is not valid YAML: {quote(str(error))}") from error
        count, step, *_ = *(as_names(document.get("kpt_shape")) or ()), "", ""
        if not (count.isdecimal() and len(count) < 6 and step in ("2", "3")):
            raise FaultError(source.place, "kpt_shape is not [points, 2] or [points, 3]")
        classes = document.get("names")
        if isinstance(classes, list):
            classes = {str(number): name for number, name in enumerate(classes)}
        return _Config(
            int(count), int(step), as_object(classes), as_object(document.get("kpt_names"))
        )
    return None


def _image(source: Source) -> str:
    """labels/train/a.txt belongs to images/train/a.jpg, or else to an image beside it."""
    here, stem = source.file.parent, source.file.stem
    parts = list(here.parts)
    if labels := [number for number, part in enumerate(parts) if part.lower() == "labels"]:
        parts[labels[-1]] = "images"
    for directory in (Path(*parts), here):
        if len(images := source.folder.images.inside(directory, stem)) == 1:
            return os.path.relpath(images[0], here)
    return os.path.relpath(Path(*parts, stem), here)


def write(labels: Labels) -> Iterator[str]:
    for image, shape in labels.shapes():
        corners = (np.reshape(shape.start_box, (2, 2)) / image.size).clip(0, 1)
        fields = [f"{value:.7f}" for value in (*corners.mean(0), *(corners[1] - corners[0]))]
        for (x, y), flag in zip((shape.points / image.size).tolist(), shape.flags, strict=True):
            if not math.isnan(x) and max(abs(x - 0.5), abs(y - 0.5)) > 0.5 + _TOLERANCE:
                labels.lost.append("points outside the image, which are written as missing")
                flag = 0
            fields.append(f"{x:.7f} {y:.7f} {flag}" if flag else "0 0 0")
        yield f"0 {' '.join(fields)}\n"


def config(labels: Labels, folders: Mapping[str, list[str]]) -> str:
    """`folders` are those of each part's images. Ultralytics insists on a val part."""
    # Some readers of the format take only one folder, and no list.
    parts = {part: each[0] if len(each) == 1 else each for part, each in folders.items()}
    train = parts.get("train", "./images")
    document: Object = {"train": train, "val": train, **parts, "kpt_shape": [len(labels.names), 3]}
    document |= {"names": {0: labels.noun}, "kpt_names": {0: list(labels.names)}}
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return str(text)
