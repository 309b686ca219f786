"""COCO keypoints JSON, as CVAT and Roboflow export it."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scralign._labels.annotation import Annotation, Box, Labels, Shape
from scralign._labels.coordinates import check_point_limit, to_points
from scralign._labels.documents import Object, as_names, as_numbers, as_size, load_json
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.source import Source
from scralign._wording import counted

_SIGN_OF_LABELS = re.compile(r'"(keypoints|file_name)"\s*:|"(landmarks|points)"\s*:\s*\[\s*[\[{]')
_IMAGE_ID_KEY = re.compile(r'"image_id"\s*:')


def recognises(source: Source) -> bool:
    return bool(_SIGN_OF_LABELS.search(source.text))


def read(source: Source) -> Iterator[Annotation]:
    place, findings, document = source.place, source.findings, load_json(source, _compact)
    entries = _objects(document, "annotations", place)
    tables = {key: _by_id(document, key, place) for key in ("images", "categories", "licenses")}
    if not any("keypoints" in entry for entry in entries):
        source.pass_over("has no annotation with keypoints")
        return
    uses_two = any(2 in _flags(entry) for entry in entries)
    for entry, where in zip(entries, _places(entries, source.text, place), strict=True):
        if entry.get("iscrowd") not in (None, 0, "0") or entry.get("ignore") in (1, "1"):
            findings.add("note", "ignored", where, "is marked as a crowd or as ignored", 1)
        elif _is_unlabelled(entry):
            findings.add("note", "no_points", where, "has no labelled keypoints", 1)
        else:
            with findings.catching():
                yield _annotation(entry, tables, uses_two, source.file, where)


def _compact(entry: Object) -> Object:
    """As it is parsed, since lists of Python's numbers take many times the file's size."""
    entry.pop("segmentation", None)
    if "image_id" in entry and (values := as_numbers(entry.get("keypoints"))) is not None:
        entry["keypoints"] = values
    return entry


def _objects(document: object, key: str, place: Place) -> list[Object]:
    entries = document.get(key) if isinstance(document, dict) else None
    if isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries):
        return entries
    if key in ("annotations", "images"):
        known = "COCO keypoints, labelme or Label Studio JSON"
        raise FaultError(place, f"is not {known}: it has no list of {key!r}")
    return []


def _by_id(document: object, key: str, place: Place) -> dict[str, Object]:
    """An id that two different entries share leads to an empty one."""
    table: dict[str, Object] = {}
    for entry in _objects(document, key, place):
        first = table.setdefault(_id(entry.get("id")), entry)
        if first is not entry and repr(first) != repr(entry):
            table[_id(entry.get("id"))] = {}
    return table


def _id(value: object) -> str:
    return str(value).removesuffix(".0" if isinstance(value, float) else "")


def _related(entry: Object, key: str, table: dict[str, Object]) -> Object:
    return table.get(_id(entry.get(key)), {})


def _places(entries: list[Object], text: str, file: Place) -> Iterator[Place]:
    """The json module keeps no positions, but each annotation has one "image_id" key."""
    lines, line, start = [], 1, 0
    for key in _IMAGE_ID_KEY.finditer(text):
        line, start = line + text.count("\n", start, key.start()), key.start()
        lines.append(line)
    is_known = len(lines) == sum("image_id" in entry for entry in entries)
    upcoming = iter(lines)
    for number, entry in enumerate(entries, 1):
        item = f"annotation {_id(entry['id'])[:40]}" if "id" in entry else f"entry {number}"
        yield file.at(next(upcoming) if is_known and "image_id" in entry else None, item)


def _flags(entry: Object) -> NDArray[np.float64]:
    values = entry.get("keypoints")
    return values[2::3] if isinstance(values, np.ndarray) else np.empty(0)


def _is_unlabelled(entry: Object) -> bool:
    values = entry.get("keypoints")
    return values is None or (isinstance(values, np.ndarray) and not _flags(entry).any())


def _annotation(
    entry: Object, tables: dict[str, dict[str, Object]], uses_two: bool, file: Path, place: Place
) -> Annotation:
    image = _related(entry, "image_id", tables["images"])
    if not isinstance(name := image.get("file_name"), str) or not name:
        image_id = quote(_id(entry.get("image_id")))
        message = f"image_id {image_id} is not the id of exactly one image with a file_name"
        raise FaultError(place, message, "missing_image")
    category = _related(entry, "category_id", tables["categories"])
    listed = category.get("keypoints")
    triples = _triples(entry["keypoints"], len(listed) if isinstance(listed, list) else 0, place)
    triples[triples[:, 2] <= 0] = np.nan
    return Annotation(
        "coco",
        file,
        place,
        name,
        points=to_points(triples[:, :2], place),
        box=_box(entry.get("bbox")),
        # A file with no 2 means 1 as visible.
        hidden=triples[:, 2] == 1 if uses_two else None,
        names=as_names(listed),
        stated_size=as_size(image.get("width"), image.get("height")),
        category=str(category.get("name", "")),
        licence=_licence(_related(image, "license", tables["licenses"])),
    )


def _triples(values: object, named: int, place: Place) -> NDArray[np.float64]:
    if not isinstance(values, np.ndarray):
        raise FaultError(place, "keypoints is not a list of numbers")
    check_point_limit(len(values) // 3, place)
    if len(values) % 3 or (named and len(values) != 3 * named):
        expected = f"each of its category's {counted(named, 'point')}" if named else "each point"
        message = f"keypoints has {len(values)} numbers, not x, y and visibility for {expected}"
        raise FaultError(place, message, "point_count")
    triples = values.reshape(-1, 3)
    if (triples[:, 2] > 2).any():
        raise FaultError(place, f"a visibility flag is {np.nanmax(triples[:, 2]):g}, not 0, 1 or 2")
    return triples


def _box(bbox: object) -> Box | None:
    values = as_numbers(bbox)
    if values is None or len(values) != 4 or not values.any():
        return None
    left, top, width, height = values.tolist()
    return left, top, left + width, top + height


def _licence(entry: Object) -> str:
    return " ".join(str(entry[key])[:500] for key in ("name", "url") if entry.get(key))


def write(labels: Labels) -> Iterator[str]:
    category = {"id": 1, "name": labels.noun, "supercategory": "", "skeleton": []}
    images = list(enumerate(labels.images, 1))
    shapes = ((number, shape) for number, image in images for shape in image.shapes)
    sections: dict[str, Iterable[Object]] = {
        "licenses": [],
        "categories": [category | {"keypoints": labels.names}],
        "images": (
            {"id": number, "file_name": image.name, "width": image.size[0], "height": image.size[1]}
            for number, image in images
        ),
        "annotations": (
            {"id": number, "image_id": image_id} | _entry(shape)
            for number, (image_id, shape) in enumerate(shapes, 1)
        ),
    }
    yield '{"info": {}'
    for key, entries in sections.items():
        yield f',\n"{key}": ['
        # A line for each entry, so that a problem's line number leads to it.
        yield from (f"{',' if n else ''}\n{json.dumps(entry)}" for n, entry in enumerate(entries))
        yield "\n]"
    yield "}\n"


def _entry(shape: Shape) -> Object:
    left, top, right, bottom = shape.start_box
    points, flags = np.nan_to_num(shape.points.astype(float)).round(3).tolist(), shape.flags
    return {
        "category_id": 1,
        "iscrowd": 0,
        "bbox": [round(value, 3) for value in (left, top, right - left, bottom - top)],
        "area": round((right - left) * (bottom - top), 1),
        "segmentation": [],
        **({} if shape.confidence is None else {"score": round(shape.confidence, 4)}),
        "num_keypoints": sum(map(bool, flags)),
        "keypoints": [
            value for point, flag in zip(points, flags, strict=True) for value in (*point, flag)
        ],
    }
