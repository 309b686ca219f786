"""Faces as the text of an annotation file. docs/formats.md gives each format's conventions."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np
from numpy.typing import NDArray

from scralign._aligner import Face
from scralign._media.image_header import Header
from scralign._media.orientation import inverse, turn_box, turn_points

_VISIBLE = 2


class LabelledImage(NamedTuple):
    name: str
    """Relative to the annotation file."""
    header: Header
    faces: Sequence[Face]


def format_pts(points: NDArray[np.floating]) -> str:
    rows = "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in points.tolist())
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"


def format_imglab(images: Sequence[LabelledImage]) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<dataset>", "<images>"]
    for image in images:
        lines.append(f"  <image file={quoteattr(image.name)}>")
        lines += (line for face in image.faces for line in _imglab_box(face, image.header))
        lines.append("  </image>")
    return "\n".join([*lines, "</images>", "</dataset>", ""])


def _imglab_box(face: Face, header: Header) -> Iterator[str]:
    back = header.size, inverse(header.orientation)  # dlib ignores EXIF
    left, top, right, bottom = map(round, turn_box(face.box, *back))
    width, height = right - left + 1, bottom - top + 1
    yield f'    <box top="{top}" left="{left}" width="{width}" height="{height}">'
    digits = max(2, len(str(len(face.points) - 1)))  # dlib sorts the names as text
    for index, (x, y) in enumerate(turn_points(face.points, *back).tolist()):
        # dlib refuses fractions in x and y, and skips attributes that it does not know.
        yield (
            f'      <part name="{index:0{digits}}" x="{round(x)}" y="{round(y)}"'
            f' dx="{x - round(x):.3f}" dy="{y - round(y):.3f}"/>'
        )
    yield "    </box>"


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
        "keypoints": [value for point in points for value in (*point, _VISIBLE)],
    }


def format_csv(images: Sequence[LabelledImage], point_count: int) -> str:
    text = io.StringIO()
    table = csv.writer(text)
    coordinates = [f"{axis}{point}" for point in range(point_count) for axis in "xy"]
    table.writerow(["image", "confidence", "left", "top", "right", "bottom", *coordinates])
    for name, _, faces in images:
        # A spreadsheet would run a name such as =A1.jpg as a formula.
        cell = name if name[0].isalnum() or name[0] in "._" else f"./{name}"
        for face in faces:
            values = (face.confidence, *face.box, *face.points.ravel().tolist())
            table.writerow([cell, *(f"{value:.3f}" for value in values)])
    return text.getvalue()
