"""dlib's imglab XML: boxes with named parts, in an image's stored pixels."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

import numpy as np

from scralign._aligner import Face
from scralign._errors import InputError
from scralign._labels.annotation import Annotation, Box, LabelledImage, Points
from scralign._labels.coordinates import check_point_limit, parse_coordinate, to_shape
from scralign._labels.folder import Folder
from scralign._labels.limits import MAX_POINTS, MAX_SAMPLES, MAX_XML_DEPTH
from scralign._labels.problems import FaultError, Findings, Place, quote
from scralign._media.orientation import Size, inverse, turn_box, turn_points
from scralign._wording import natural_key

_Attributes = Mapping[str, str]

_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")  # dlib escapes nothing
_NOT_PRESENT = (str(2**31 - 1), str(2**63 - 1))  # dlib's OBJECT_PART_NOT_PRESENT
_RARE_SHARE = 0.02
_MIN_BOXES_TO_COMPARE = 4


@dataclass
class _Element:
    place: Place
    attributes: _Attributes
    children: list["_Element"] = field(default_factory=list)


class _OtherDocumentError(Exception):
    pass


def read_imglab(folder: Folder, file: Path, text: str) -> Iterator[Annotation]:
    place = folder.place(file)
    if "<dataset" not in text and "<!ENTITY" not in text:
        _report_other_file(text, place, folder.findings)
        return
    handler = _Handler(file, place, folder.findings)
    handler.first_line = text[: len(text) - len(text.lstrip())].count("\n")
    try:
        handler.parser.Parse(_BARE_AMPERSAND.sub("&amp;", text.lstrip()), True)
    except expat.ExpatError as error:
        message = f"is not well-formed XML: {expat.ErrorString(error.code)}"
        where = place.at(handler.first_line + error.lineno)
        folder.findings.add("error", "malformed", where, message, len(handler.faces))
    except _OtherDocumentError:
        _report_other_file(text, place, folder.findings)
    else:
        yield from _with_all_parts(handler.faces, folder.findings)


def _report_other_file(text: str, place: Place, findings: Findings) -> None:
    if "<points" in text:
        raise FaultError(place, "is not imglab XML; from CVAT, export COCO Keypoints")
    findings.add("note", "other_file", place, "is not imglab XML, so it is not read")


class _Handler:
    """Holds one box's elements at a time: a tree of the whole file takes ten times its size."""

    def __init__(self, file: Path, place: Place, findings: Findings) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.EntityDeclHandler = self._refuse_entity
        self.faces: list[Annotation] = []
        self.first_line = 0
        self._file, self._place, self._findings = file, place, findings
        self._open: list[tuple[str, _Element]] = []
        self._names: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._unpadded = cache(lambda name: "".join(map(str, natural_key(name.strip()))))

    def _refuse_entity(self, *_: object) -> None:
        raise InputError(f"{self._place}: declares an XML entity, which is refused")

    def _start(self, name: str, attributes: _Attributes) -> None:
        if not self._open and name != "dataset":
            raise _OtherDocumentError
        if len(self._open) > MAX_XML_DEPTH:
            raise InputError(f"{self._place}: is nested over the limit of {MAX_XML_DEPTH} deep")
        element = _Element(
            self._place.at(self.first_line + self.parser.CurrentLineNumber), attributes
        )
        if name == "part" and self._open[-1][0] == "box":
            parts = self._open[-1][1].children
            if len(parts) <= MAX_POINTS:
                parts.append(element)
        self._open.append((name, element))

    def _end(self, name: str) -> None:
        _, box = self._open.pop()
        if name != "box":
            return
        if box.attributes.get("ignore", "0").lower() not in ("0", "false"):
            self._findings.add("note", "ignored", box.place, "the box is marked as ignored", 1)
        elif not box.children:
            self._findings.add("note", "no_points", box.place, "the box has no parts", 1)
        else:
            with self._findings.catching():
                self.faces.append(self._annotation(self._open[-1][1], box))
        if len(self.faces) > MAX_SAMPLES:
            raise InputError(f"{self._place}: holds over the limit of {MAX_SAMPLES:,} faces")

    def _annotation(self, image: _Element, box: _Element) -> Annotation:
        if not image.attributes.get("file"):
            raise FaultError(box.place, "the box is not inside an <image file=...>")
        check_point_limit(len(box.children), box.place)
        parts = {}
        for part in box.children:
            name = self._unpadded(_required(part, "name"))
            if name in parts:
                raise FaultError(part.place, f"the part {quote(name)} appears twice in its box")
            parts[name] = _coordinate(part, "x"), _coordinate(part, "y")
        return Annotation(
            "imglab",
            self._file,
            box.place,
            image.attributes["file"],
            to_shape(list(parts.values()), box.place),
            _box(box),
            self._names.setdefault(tuple(parts), tuple(parts)),
            _stated_size(image.attributes),
            on_stored_pixels=True,
        )


def _required(element: _Element, name: str) -> str:
    if name not in element.attributes:
        raise FaultError(element.place, f"the attribute {name!r} is missing")
    return element.attributes[name].strip()


def _coordinate(part: _Element, axis: str) -> float:
    """dx and dy are the fractions that `scralign align` adds to dlib's whole numbers."""
    if (text := _required(part, axis)) in _NOT_PRESENT:
        return math.nan
    value = parse_coordinate(text, part.place, axis)
    if fraction := part.attributes.get(f"d{axis}"):
        value += parse_coordinate(fraction, part.place, f"d{axis}")
    return value


def _box(box: _Element) -> Box:
    left, top, width, height = (
        parse_coordinate(_required(box, name), box.place, name)
        for name in ("left", "top", "width", "height")
    )
    return left, top, left + width - 1, top + height - 1  # dlib counts both edges' pixels


def _stated_size(image: _Attributes) -> Size | None:
    width, height = image.get("width", ""), image.get("height", "")
    is_stated = re.fullmatch(r"[1-9]\d{0,8} [1-9]\d{0,8}", f"{width} {height}")
    return (int(width), int(height)) if is_stated else None


def _with_all_parts(faces: list[Annotation], findings: Findings) -> Iterator[Annotation]:
    """As in dlib, a box lacks the parts that only other boxes have. A rare name is a slip."""
    uses = Counter(name for face in faces for name in face.names or ())
    few = max(1, _RARE_SHARE * len(faces)) if len(faces) >= _MIN_BOXES_TO_COMPARE else 0
    names = tuple(sorted((name for name in uses if uses[name] > few), key=natural_key))
    index = {name: point for point, name in enumerate(names)}
    for face in faces:
        with findings.catching():
            face.points, face.names = _spread(face, index), names
            yield face


def _spread(face: Annotation, index: dict[str, int]) -> Points:
    own = face.names or ()
    if rare := [name for name in own if name not in index]:
        message = f"has {len(own)} parts, and hardly any other box has {quote(rare[0])}"
        raise FaultError(face.place, message, "point_count")
    rows = [index[name] for name in own]
    if max(rows) < len(rows) < len(index) / 2:
        message = f"has only the first {len(rows)} of {len(index)} parts; is it another scheme?"
        raise FaultError(face.place, message, "point_count")
    check_point_limit(len(index), face.place)
    points = np.full((len(index), 2), np.nan, np.float32)
    points[rows] = face.points
    return points


def format_imglab(images: Sequence[LabelledImage]) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<dataset>", "<images>"]
    for image in images:
        lines.append(f"  <image file={quoteattr(image.name)}>")
        lines += (line for face in image.faces for line in _box_lines(face, image))
        lines.append("  </image>")
    return "\n".join([*lines, "</images>", "</dataset>", ""])


def _box_lines(face: Face, image: LabelledImage) -> Iterator[str]:
    back = image.header.size, inverse(image.header.orientation)  # dlib ignores EXIF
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
