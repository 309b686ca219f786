"""dlib's imglab XML: boxes with named parts, in an image's stored pixels."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from xml.sax.saxutils import quoteattr

from scralign._errors import InputError
from scralign._labels.annotation import Annotation, LabelledImage, Labels, Shape
from scralign._labels.coordinates import check_point_limit, parse_coordinate, to_points
from scralign._labels.documents import Element, as_names, as_size, root_tag, xml_elements
from scralign._labels.limits import MAX_SAMPLES
from scralign._labels.marks import spread, with_all_points
from scralign._labels.problems import FaultError, quote
from scralign._labels.source import Source
from scralign._media.orientation import inverse, turn_box, turn_points
from scralign._wording import natural_key

_NOT_PRESENT = (str(2**31 - 1), str(2**63 - 1))  # dlib's OBJECT_PART_NOT_PRESENT
# dlib orders parts by their names, so they are numbered, and named in the comment that it keeps.
_LISTED_NAMES = re.compile(r"<comment>Points: (\[[^<]*\])</comment>")


def recognises(source: Source) -> bool:
    return root_tag(source) == "dataset"


def read(source: Source) -> Iterator[Annotation]:
    findings, faces = source.findings, []
    shared: dict[object, tuple[str, ...] | None] = {}
    for box in xml_elements(source, ["box"]):
        if box.is_set("ignore"):
            findings.add("note", "ignored", box.place, "the box is marked as ignored", 1)
        elif not (parts := [child for child in box.children if child.tag == "part"]):
            findings.add("note", "no_points", box.place, "the box has no parts", 1)
        else:
            with findings.catching():
                faces.append(face := _annotation(source, box, parts))
                face.names = shared.setdefault(face.names, face.names)
        if len(faces) > MAX_SAMPLES:
            raise InputError(f"{source.place}: holds over the limit of {MAX_SAMPLES:,} shapes")
    if not (names := _listed_names(source)):
        yield from with_all_points(faces, findings, alphabetical=True)
        return
    numbers = tuple(map(str, range(len(names))))
    for face in findings.keep_valid(faces, lambda face: spread(face, numbers)):
        face.names = names
        yield face


def _listed_names(source: Source) -> tuple[str, ...] | None:
    with suppress(ValueError, RecursionError):
        if listed := _LISTED_NAMES.search(source.head):
            return as_names(json.loads(listed[1]))
    return None


def _annotation(source: Source, box: Element, parts: list[Element]) -> Annotation:
    if not (box.parent and (image := box.parent.attributes.get("file"))):
        raise FaultError(box.place, "the box is not inside an <image file=...>")
    check_point_limit(len(parts), box.place)
    points = {}
    for part in parts:
        name = _unpadded(part.required("name"))
        if name in points:
            raise FaultError(part.place, f"the part {quote(name)} appears twice in its box")
        points[name] = _coordinate(part, "x"), _coordinate(part, "y")
    left, top, width, height = map(box.number, ("left", "top", "width", "height"))
    return Annotation(
        "imglab",
        source.file,
        box.place,
        image,
        points=to_points(list(points.values()), box.place),
        box=(left, top, left + width - 1, top + height - 1),  # dlib counts both edges' pixels
        names=tuple(points),
        omits_missing=True,
        stated_size=as_size(box.parent.get("width"), box.parent.get("height")),
        on_stored_pixels=True,
    )


@lru_cache(maxsize=4096)
def _unpadded(name: str) -> str:
    return "".join(map(str, natural_key(name)))


def _coordinate(part: Element, axis: str) -> float:
    """dx and dy are the fractions that the writer adds to dlib's whole numbers."""
    if (whole := part.required(axis)) in _NOT_PRESENT:
        return math.nan
    value, fraction = parse_coordinate(whole, part.place, axis), part.get(name := f"d{axis}")
    return value + parse_coordinate(fraction, part.place, name) if fraction else value


def write(labels: Labels) -> Iterator[str]:
    names = re.sub("[<>&]", lambda each: f"\\u{ord(each[0]):04x}", json.dumps(labels.names))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<dataset>\n'
    yield f"<comment>Points: {names}</comment>\n<images>\n"
    for image in labels.images:
        yield f"  <image file={quoteattr(image.name)}>\n"
        for shape in image.shapes:
            yield "".join(_box_lines(shape, image))
        yield "  </image>\n"
    yield "</images>\n</dataset>\n"


def _box_lines(shape: Shape, image: LabelledImage) -> Iterator[str]:
    back = image.size, inverse(image.orientation)  # dlib ignores EXIF
    left, top, right, bottom = map(round, turn_box(shape.start_box, *back))
    width, height = right - left + 1, bottom - top + 1
    yield f'    <box top="{top}" left="{left}" width="{width}" height="{height}">\n'
    digits = max(2, len(str(len(shape.points) - 1)))  # dlib sorts the names as text
    for index, (x, y) in enumerate(turn_points(shape.points, *back).tolist()):
        if not math.isnan(x):
            # dlib refuses fractions in x and y, and skips attributes that it does not know.
            yield (
                f'      <part name="{index:0{digits}}" x="{round(x)}" y="{round(y)}"'
                f' dx="{x - round(x):.3f}" dy="{y - round(y):.3f}"/>\n'
            )
    yield "    </box>\n"
