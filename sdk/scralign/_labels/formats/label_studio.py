"""Label Studio's JSON: a task for each image, with regions in percent of its size."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote
from xml.sax.saxutils import quoteattr

import numpy as np

from scralign._labels.annotation import NO_POINTS, Annotation, LabelledImage, Labels, Shape
from scralign._labels.documents import (
    Object,
    as_floats,
    as_names,
    as_object,
    as_objects,
    as_size,
    load_json,
)
from scralign._labels.marks import Drawing, Mark, Rectangle
from scralign._labels.problems import FaultError, Place
from scralign._labels.source import Source
from scralign._media.folders import is_image

_LOCAL_FILES = "/data/local-files/?d="
_UPLOAD = re.compile(r".*/upload/(?:\d+/)?((?:[0-9a-f]{8}-)?(.+))")


def recognises(source: Source) -> bool:
    return '"keypointlabels"' in source.text or '"from_name"' in source.text


def read(source: Source) -> Iterator[Annotation]:
    document = load_json(source)
    tasks = as_objects(document if isinstance(document, list) else [document])
    if not any("data" in task for task in tasks):
        raise FaultError(source.place, "holds no Label Studio task; export as JSON, not JSON-MIN")
    for number, task in enumerate(tasks, 1):
        place = source.place.at(None, f"task {str(task.get('id', number))[:40]}")
        with source.findings.catching():
            yield from _read_task(source, task, place)


def _read_task(source: Source, task: Object, place: Place) -> Iterator[Annotation]:
    # In an export, predictions are what nobody has checked. A file for import has only those.
    key = next((key for key in ("annotations", "completions") if key in task), "predictions")
    answers = [each for each in as_objects(task.get(key)) if not each.get("was_cancelled")]
    if not answers:
        source.findings.add("note", "no_points", place, "has no submitted annotation")
        return
    if len(answers) > 1:
        message = f"has {len(answers)} annotations; the ground truth, or else the last, is used"
        source.findings.add("note", "ignored", place, message)
    answer = max(reversed(answers), key=lambda each: bool(each.get("ground_truth")))
    regions, data = as_objects(answer.get("result")), as_object(task.get("data"))
    blank = Annotation(
        "label-studio", source.file, place, _image(source, data, place), points=NO_POINTS
    )
    drawing, owners = Drawing(), _owners(regions)
    for region in regions:
        kind, value = str(region.get("type")), as_object(region.get("value"))
        if kind in ("keypointlabels", "keypoint", "rectanglelabels", "rectangle"):
            size = as_size(region.get("original_width"), region.get("original_height"))
            is_point = kind.startswith("keypoint")
            fields = ("x", "y") if is_point else ("x", "y", "width", "height")
            percents = as_floats([value.get(field, "") for field in fields])
            if not size or not percents:
                needed = ", ".join([*fields, "original_width", "original_height"])
                raise FaultError(place, f"a region of {kind} needs numbers for {needed}")
            x, y, *extent = [each / 100 * size[axis % 2] for axis, each in enumerate(percents)]
            label, own = (as_names(value.get(kind)) or [""])[0], str(region.get("id", ""))
            blank.stated_size = size
            if is_point:
                drawing.marks[owners.get(own) or _parent(region)].append(Mark(label, x, y))
            else:
                box = x, y, x + extent[0], y + extent[1]
                drawing.rectangles[own].append(Rectangle(box, label))
        elif "original_width" in region:
            drawing.others[kind.removesuffix("labels") or kind] += 1
    yield from drawing.annotations(blank, source.findings, as_names(data.get("point_names")))


def _parent(region: Object) -> str:
    return str(region.get("parentID") or "")


def _owners(regions: list[Object]) -> dict[str, str]:
    """The rectangle that a region has a relation with, as SLEAP exports it."""
    boxes = {str(each.get("id")) for each in regions if "rectangle" in str(each.get("type"))}
    ends = [(str(each["from_id"]), str(each.get("to_id"))) for each in regions if "from_id" in each]
    return {one: other for pair in ends for one, other in (pair, pair[::-1]) if other in boxes}


def _image(source: Source, data: Object, place: Place) -> str:
    for value in data.values():
        address = value.removeprefix(_LOCAL_FILES) if isinstance(value, str) else ""
        if is_image(Path(name := unquote(address.rpartition("?d=")[2].partition("?")[0]))):
            if upload := _UPLOAD.fullmatch(name):  # which got a random prefix
                return upload[1] if source.folder.images.anywhere(upload[1]) else upload[2]
            return name
    raise FaultError(place, "its data names no image", "missing_image")


def write(labels: Labels) -> Iterator[str]:
    for number, image in enumerate(labels.images):
        answer: Object = {
            "result": [
                region
                for index, shape in enumerate(image.shapes)
                for region in _regions(labels, image, shape, f"s{index}")
            ]
        }
        scores = [shape.confidence for shape in image.shapes if shape.confidence is not None]
        answer |= {"score": round(min(scores), 4), "model_version": "scralign"} if scores else {}
        data = {"image": _LOCAL_FILES + quote(image.name), "point_names": labels.names}
        answers = {"predictions" if scores else "annotations": [answer] if image.shapes else []}
        yield f"{',' if number else '['}\n{json.dumps({'data': data} | answers)}"
    yield "\n]\n"


def _regions(labels: Labels, image: LabelledImage, shape: Shape, id: str) -> Iterator[Object]:
    def region(kind: str, control: str, label: str, value: Object) -> Object:
        return {
            "type": kind,
            "from_name": control,
            "to_name": "image",
            "original_width": image.size[0],
            "original_height": image.size[1],
            "value": value | {kind: [label]},
        }

    def in_percent(points: object) -> list[list[float]]:
        return list((100 * np.array(points, float) / image.size).round(6).tolist())

    left, top, right, bottom = shape.start_box
    (x, y), (width, height) = in_percent([(left, top), (right - left, bottom - top)])
    box = {"x": x, "y": y, "width": width, "height": height, "rotation": 0}
    yield {"id": id} | region("rectanglelabels", "box", labels.noun, box)
    for point, ((x, y), flag) in enumerate(zip(in_percent(shape.points), shape.flags, strict=True)):
        if flag:
            value = {"x": x, "y": y, "width": 0.5}
            yield {"id": f"{id}p{point}", "parentID": id} | region(
                "keypointlabels", "points", labels.names[point], value
            )


def interface(labels: Labels) -> str:
    """The labelling configuration that a project needs to show what `write` wrote."""
    points = "".join(f"    <Label value={quoteattr(name)}/>\n" for name in labels.names)
    return (
        '<View>\n  <Image name="image" value="$image" zoomControl="true"/>\n'
        '  <RectangleLabels name="box" toName="image">\n'
        f"    <Label value={quoteattr(labels.noun)}/>\n  </RectangleLabels>\n"
        f'  <KeyPointLabels name="points" toName="image">\n{points}  </KeyPointLabels>\n</View>\n'
    )
