"""labelme's JSON: a file for each image, and a shape of its own for each point."""

import json
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from scralign._labels.annotation import NO_POINTS, Annotation, Labels
from scralign._labels.documents import (
    Object,
    as_names,
    as_numbers,
    as_object,
    as_objects,
    as_size,
    load_json,
)
from scralign._labels.marks import Drawing, Mark, Rectangle
from scralign._labels.problems import FaultError, quote
from scralign._labels.source import Source


def recognises(source: Source) -> bool:
    return '"imagePath"' in source.text and '"shapes"' in source.text


def read(source: Source) -> Iterator[Annotation]:
    document, place, drawing = as_object(load_json(source)), source.place, Drawing()
    if not isinstance(image := document.get("imagePath"), str) or not image:
        raise FaultError(place, "has no imagePath", "missing_image")
    for shape in as_objects(document.get("shapes")):
        kind, label = str(shape.get("shape_type") or "polygon"), str(shape.get("label", ""))
        group = "" if shape.get("group_id") is None else str(shape["group_id"])
        values = as_numbers(shape.get("points"))
        if kind not in ("point", "rectangle"):
            drawing.others[kind] += 1
        elif values is None or len(values) not in ((2,) if kind == "point" else (4, 8)):
            raise FaultError(place, f"the {kind} {quote(label)} has no valid points")
        elif kind == "point":
            flags = as_object(shape.get("flags"))
            said = [bool(flags[key]) for key in ("occluded", "hidden") if key in flags]
            x, y = values.tolist()
            drawing.marks[group].append(Mark(label, x, y, any(said) if said else None))
        else:
            xs, ys = values[::2].tolist(), values[1::2].tolist()
            drawing.rectangles[group].append(Rectangle((min(xs), min(ys), max(xs), max(ys)), label))
    # Renaming a photo and its file together is common, and leaves imagePath behind.
    if not source.folder.find(source.file.parent, image):
        beside = source.folder.images.inside(source.file.parent, source.file.stem)
        image = beside[0].name if len(beside) == 1 else image
    size = as_size(document.get("imageWidth"), document.get("imageHeight"))
    blank = Annotation("labelme", source.file, place, image, points=NO_POINTS, stated_size=size)
    yield from drawing.annotations(blank, source.findings, as_names(document.get("point_names")))


def _rounded(coordinates: ArrayLike) -> list[list[float]]:
    return list(np.asarray(coordinates, float).reshape(-1, 2).round(3).tolist())


def write(labels: Labels) -> Iterator[str]:
    [image] = labels.images
    shapes: list[Object] = []

    def add(kind: str, label: str, points: list[list[float]], group: int, flags: Object) -> None:
        shapes.append(
            {"label": label, "points": points, "group_id": group, "shape_type": kind}
            | {"description": "", "flags": flags}
        )

    for group, shape in enumerate(image.shapes):
        if shape.box:
            add("rectangle", labels.noun, _rounded(shape.box), group, {})
        for name, point, flag in zip(
            labels.names, _rounded(shape.points), shape.flags, strict=True
        ):
            if flag:
                flags = {} if shape.hidden is None else {"occluded": flag == 1}
                add("point", name, [point], group, flags)
    document: Object = {"version": "5.0.0", "flags": {}, "imagePath": image.name}
    document |= {"imageData": None, "imageHeight": image.size[1], "imageWidth": image.size[0]}
    # labelme keeps keys that it does not know. This one gives the order, and the missing points.
    yield json.dumps(document | {"point_names": labels.names}).removesuffix("}")
    # A line for each shape: json's own indenting is four times as slow.
    yield ', "shapes": [\n' + ",\n".join(map(json.dumps, shapes)) + "\n]}\n"
