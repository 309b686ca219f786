"""dlib's imglab XML: boxes with named parts, in an image's stored pixels."""

import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from xml.sax import ContentHandler, InputSource, SAXParseException
from xml.sax.xmlreader import AttributesImpl

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.sax import make_parser

from scralign._media.orientation import Size
from scralign._wording import natural_key
from scralign_service.learning.data.annotation import Annotation
from scralign_service.learning.data.coordinates import check_point_limit, parse_coordinate, to_shape
from scralign_service.learning.data.dataset import Box, Points
from scralign_service.learning.data.folder import Folder
from scralign_service.learning.data.limits import MAX_POINTS, MAX_SAMPLES, MAX_XML_DEPTH
from scralign_service.learning.data.problems import FaultError, Findings, Place, quote
from scralign_service.learning.errors import DataError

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
    source = InputSource()
    source.setCharacterStream(io.StringIO(_BARE_AMPERSAND.sub("&amp;", text.lstrip())))
    handler.first_line = text[: len(text) - len(text.lstrip())].count("\n")
    parser = make_parser()
    parser.setContentHandler(handler)
    try:
        parser.parse(source)
    except DefusedXmlException as error:
        raise DataError(
            f"{place}: declares an XML entity or an external DTD; both are refused"
        ) from error
    except SAXParseException as error:
        where = place.at(handler.first_line + (error.getLineNumber() or 0))
        message = f"is not well-formed XML: {error.getMessage()}"
        folder.findings.add("error", "malformed", where, message, len(handler.faces))
    except _OtherDocumentError:
        _report_other_file(text, place, folder.findings)
    else:
        yield from _with_all_parts(handler.faces, folder.findings)


def _report_other_file(text: str, place: Place, findings: Findings) -> None:
    if "<points" in text:
        raise FaultError(place, "is not imglab XML; from CVAT, export COCO Keypoints")
    findings.add("note", "other_file", place, "is not imglab XML, so it is not read")


class _Handler(ContentHandler):
    """Holds one box's elements at a time: a tree of the whole file takes ten times its size."""

    def __init__(self, file: Path, place: Place, findings: Findings) -> None:
        super().__init__()
        self.faces: list[Annotation] = []
        self.first_line = 0
        self._file, self._place, self._findings = file, place, findings
        self._open: list[tuple[str, _Element]] = []
        self._names: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._unpadded = cache(lambda name: "".join(map(str, natural_key(name.strip()))))

    def startElement(self, name: str, attrs: AttributesImpl) -> None:  # noqa: N802
        if not self._open and name != "dataset":
            raise _OtherDocumentError
        if len(self._open) > MAX_XML_DEPTH:
            raise DataError(f"{self._place}: is nested over the limit of {MAX_XML_DEPTH} deep")
        line = self._locator and self._locator.getLineNumber()  # type: ignore[attr-defined]
        element = _Element(self._place.at(self.first_line + line), dict(attrs.items()))
        if name == "part" and self._open[-1][0] == "box":
            parts = self._open[-1][1].children
            if len(parts) <= MAX_POINTS:
                parts.append(element)
        self._open.append((name, element))

    def endElement(self, name: str) -> None:  # noqa: N802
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
            raise DataError(f"{self._place}: holds over the limit of {MAX_SAMPLES:,} faces")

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
