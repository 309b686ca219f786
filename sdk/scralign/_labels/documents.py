"""JSON and XML that nobody has vouched for."""

import json
import math
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from scralign._errors import InputError
from scralign._labels.coordinates import parse_coordinate
from scralign._labels.limits import MAX_JSON_NODES, MAX_XML_CHILDREN, MAX_XML_DEPTH
from scralign._labels.problems import FaultError, Place
from scralign._labels.source import Source
from scralign._media.orientation import Size

Object = dict[str, Any]

_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")  # dlib escapes nothing
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CHUNK = 2**20


def load_json(source: Source, object_hook: Callable[[Object], Object] | None = None) -> Any:
    text, place = source.text, source.place
    if text.count("[") + text.count("{") > MAX_JSON_NODES:
        raise InputError(f"{place}: has over the limit of {MAX_JSON_NODES:,} objects and arrays")
    try:
        return json.loads(text, object_hook=object_hook)
    except json.JSONDecodeError as error:
        message = f"is not valid JSON: {error.msg} (column {error.colno})"
        raise FaultError(place.at(error.lineno), message) from error
    except RecursionError as error:
        raise InputError(f"{place}: is nested too deeply") from error
    except ValueError as error:
        raise FaultError(place, "holds a number of thousands of digits") from error


def as_object(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Object]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def as_numbers(values: object) -> NDArray[np.float64] | None:
    if not isinstance(values, list):
        return None
    try:
        return np.array(values, np.float64).ravel()
    except (ValueError, TypeError, OverflowError):
        return None


def as_floats(values: list[Any]) -> list[float] | None:
    """For a few numbers, where an array would take longer to make than they take to read."""
    try:
        return [math.nan if value is None else float(value) for value in values]
    except (ValueError, TypeError, OverflowError):
        return None


def as_size(width: object, height: object) -> Size | None:
    size = as_floats([width, height])
    return (
        (int(size[0]), int(size[1])) if size and all(1 <= each < 2**31 for each in size) else None
    )


def as_names(values: object) -> tuple[str, ...] | None:
    is_list = isinstance(values, list) and all(isinstance(each, str | int) for each in values)
    return tuple(map(str, values)) if is_list and isinstance(values, list) and values else None


@dataclass(slots=True)
class Element:
    tag: str
    place: Place
    attributes: dict[str, str]
    parent: "Element | None"
    children: list["Element"] = field(default_factory=list)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()

    def required(self, name: str) -> str:
        if name not in self.attributes:
            raise FaultError(self.place, f"the attribute {name!r} is missing")
        return self.attributes[name].strip()

    def number(self, name: str) -> float:
        return parse_coordinate(self.required(name), self.place, name)

    def is_set(self, name: str) -> bool:
        return self.get(name).lower() not in ("", "0", "false")


def root_tag(source: Source) -> str:
    tag = re.search(r"<([A-Za-z_][\w:.-]*)", _COMMENT.sub("", source.head))
    return tag[1] if tag else ""


def xml_elements(source: Source, tags: Container[str]) -> Iterator[Element]:
    """The outermost with these tags, each whole. A tree of the file would take ten times its size.

    No entity is expanded, and expat fetches nothing.
    """
    text = _BARE_AMPERSAND.sub("&amp;", source.text.lstrip())
    first_line = source.head[: len(source.head) - len(source.head.lstrip())].count("\n")
    parser = expat.ParserCreate()
    path: list[Element] = []
    finished: list[Element] = []
    wanted, size = None, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal wanted, size
        if len(path) > MAX_XML_DEPTH:
            raise InputError(f"{source.place}: is nested over the limit of {MAX_XML_DEPTH} deep")
        place = source.place.at(first_line + parser.CurrentLineNumber)
        # Only an outermost element knows its parent, so that no cycle waits for the collector.
        element = Element(tag, place, attributes, path[-1] if path and not wanted else None)
        if wanted:
            path[-1].children.append(element)
            if (size := size + 1) > MAX_XML_CHILDREN:
                raise InputError(f"{wanted.place}: holds over {MAX_XML_CHILDREN:,} elements")
        elif tag in tags:
            wanted, size = element, 0
        path.append(element)

    def end(_: str) -> None:
        nonlocal wanted
        if path.pop() is wanted and wanted:
            finished.append(wanted)
            wanted = None

    def refuse_entity(*_: object) -> None:
        raise InputError(f"{source.place}: declares an XML entity, which is refused")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse_entity
    try:
        for first in range(0, len(text), _CHUNK):
            parser.Parse(text[first : first + _CHUNK], first + _CHUNK >= len(text))
            yield from finished
            finished.clear()
    except expat.ExpatError as error:
        message = f"is not well-formed XML: {expat.ErrorString(error.code)}"
        raise FaultError(source.place.at(first_line + error.lineno), message) from error
