"""COCO keypoints JSON, as CVAT and Roboflow export it."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scralign._aligner import Face
from scralign._errors import InputError
from scralign._labels.annotation import Annotation, Box, LabelledImage
from scralign._labels.coordinates import check_point_limit, hidden_by, to_shape
from scralign._labels.folder import Folder
from scralign._labels.limits import MAX_JSON_NODES
from scralign._labels.problems import FaultError, Place, quote
from scralign._media.orientation import Size
from scralign._wording import counted

_Object = dict[str, Any]

_SIGN_OF_LABELS = re.compile(r'"(keypoints|file_name)"\s*:|"(landmarks|points)"\s*:\s*\[\s*[\[{]')
_IMAGE_ID_KEY = re.compile(r'"image_id"\s*:')


def read_coco(folder: Folder, file: Path, text: str) -> Iterator[Annotation]:
    place = folder.place(file)
    if not _SIGN_OF_LABELS.search(text):
        folder.findings.add("note", "other_file", place, "holds no keypoints, so it is not read")
        return
    document = _load(text, place)
    entries = _objects(document, "annotations", place)
    tables = {key: _by_id(document, key, place) for key in ("images", "categories", "licenses")}
    if not any("keypoints" in entry for entry in entries):
        folder.findings.add("note", "other_file", place, "has no annotation with keypoints")
        return
    uses_two = any(2 in _flags(entry) for entry in entries)
    categories: Counter[str] = Counter()
    for entry, where in zip(entries, _places(entries, text, place), strict=True):
        if entry.get("iscrowd") not in (None, 0, "0") or entry.get("ignore") in (1, "1"):
            folder.findings.add("note", "ignored", where, "is marked as a crowd or as ignored", 1)
        elif _is_unlabelled(entry):
            folder.findings.add("note", "no_points", where, "has no labelled keypoints", 1)
        else:
            with folder.findings.catching():
                yield _annotation(entry, tables, uses_two, file, where)
                categories[
                    str(_related(entry, "category_id", tables["categories"]).get("name"))
                ] += 1
    if len(categories) > 1:
        listed = ", ".join(f"{quote(name)} {count}" for name, count in categories.most_common(10))
        message = f"has keypoints in several categories, which are read as one: {listed}"
        folder.findings.add("warning", "categories", place, message)


def _load(text: str, place: Place) -> Any:
    if text.count("[") + text.count("{") > MAX_JSON_NODES:
        raise InputError(
            f"{place}: has more than the limit of {MAX_JSON_NODES:,} objects and arrays"
        )
    try:
        return json.loads(text, object_hook=_compact)
    except json.JSONDecodeError as error:
        message = f"is not valid JSON: {error.msg} (column {error.colno})"
        raise FaultError(place.at(error.lineno), message) from error
    except RecursionError as error:
        raise InputError(f"{place}: is nested too deeply") from error
    except ValueError as error:
        raise FaultError(place, "holds a number of thousands of digits") from error


def _compact(entry: _Object) -> _Object:
    """As it is parsed, since lists of Python's numbers take many times the file's size."""
    entry.pop("segmentation", None)
    if "image_id" in entry and (values := _numbers(entry.get("keypoints"))) is not None:
        entry["keypoints"] = values
    return entry


def _numbers(values: object) -> NDArray[np.float64] | None:
    if not isinstance(values, list):
        return None
    try:
        return np.array(values, np.float64).ravel()
    except (ValueError, TypeError, OverflowError):
        return None


def _objects(document: object, key: str, place: Place) -> list[_Object]:
    entries = document.get(key) if isinstance(document, dict) else None
    if isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries):
        return entries
    if key in ("annotations", "images"):
        raise FaultError(place, f"is not COCO keypoints JSON: it has no list of {key!r}")
    return []


def _by_id(document: object, key: str, place: Place) -> dict[str, _Object]:
    """An id that two different entries share leads to an empty one."""
    table: dict[str, _Object] = {}
    for entry in _objects(document, key, place):
        first = table.setdefault(_id(entry.get("id")), entry)
        if first is not entry and repr(first) != repr(entry):
            table[_id(entry.get("id"))] = {}
    return table


def _id(value: object) -> str:
    return str(value).removesuffix(".0" if isinstance(value, float) else "")


def _related(entry: _Object, key: str, table: dict[str, _Object]) -> _Object:
    return table.get(_id(entry.get(key)), {})


def _places(entries: list[_Object], text: str, file: Place) -> Iterator[Place]:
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


def _flags(entry: _Object) -> NDArray[np.float64]:
    values = entry.get("keypoints")
    return values[2::3] if isinstance(values, np.ndarray) else np.empty(0)


def _is_unlabelled(entry: _Object) -> bool:
    values = entry.get("keypoints")
    return values is None or (isinstance(values, np.ndarray) and not _flags(entry).any())


def _annotation(
    entry: _Object, tables: dict[str, dict[str, _Object]], uses_two: bool, file: Path, place: Place
) -> Annotation:
    image = _related(entry, "image_id", tables["images"])
    if not isinstance(name := image.get("file_name"), str) or not name:
        image_id = quote(_id(entry.get("image_id")))
        message = f"image_id {image_id} is not the id of exactly one image with a file_name"
        raise FaultError(place, message, "missing_image")
    listed = _related(entry, "category_id", tables["categories"]).get("keypoints")
    triples = _triples(entry["keypoints"], len(listed) if isinstance(listed, list) else 0, place)
    triples[hidden_by(triples[:, 2], uses_two)] = np.nan
    return Annotation(
        "coco",
        file,
        place,
        name,
        to_shape(triples[:, :2], place),
        _box(entry.get("bbox")),
        tuple(map(str, listed)) if isinstance(listed, list) and listed else None,
        _stated_size(image),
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
    values = _numbers(bbox)
    if values is None or len(values) != 4 or not values.any():
        return None
    left, top, width, height = values.tolist()
    return left, top, left + width, top + height


def _stated_size(image: _Object) -> Size | None:
    size = _numbers([image.get("width"), image.get("height")])
    is_stated = size is not None and len(size) == 2 and ((size >= 1) & (size < 2**31)).all()
    return (int(size[0]), int(size[1])) if size is not None and is_stated else None


def _licence(entry: _Object) -> str:
    return " ".join(str(entry[key])[:500] for key in ("name", "url") if entry.get(key))


def format_coco(images: Sequence[LabelledImage], point_names: Sequence[str]) -> str:
    faces = [(number, face) for number, image in enumerate(images, 1) for face in image.faces]
    category = {"id": 1, "name": "face", "supercategory": "", "skeleton": []}
    sections: dict[str, list[dict[str, Any]]] = {
        "licenses": [],
        "categories": [category | {"keypoints": list(point_names)}],
        "images": [
            {"id": number, "file_name": name, "width": header.size[0], "height": header.size[1]}
            for number, (name, header, _) in enumerate(images, 1)
        ],
        "annotations": [
            {"id": number, "image_id": image_id} | _coco_annotation(face)
            for number, (image_id, face) in enumerate(faces, 1)
        ],
    }
    # A line for each entry, so that a problem's line number leads to it.
    body = ",\n".join(
        f'"{key}": [\n' + ",\n".join(map(json.dumps, entries)) + "\n]"
        for key, entries in sections.items()
    )
    return f'{{"info": {{}},\n{body}}}\n'


def _coco_annotation(face: Face) -> dict[str, Any]:
    left, top, right, bottom = face.box
    points = face.points.astype(float).round(3).tolist()
    return {
        "category_id": 1,
        "iscrowd": 0,
        "bbox": [round(value, 3) for value in (left, top, right - left, bottom - top)],
        "area": round((right - left) * (bottom - top), 1),
        "segmentation": [],
        "score": round(face.confidence, 4),
        "num_keypoints": len(points),
        "keypoints": [value for point in points for value in (*point, 2)],
    }
