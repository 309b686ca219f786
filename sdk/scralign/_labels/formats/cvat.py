"""CVAT's own XML, for images or for video: skeletons, lists of points, and single points."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from scralign._labels.annotation import NO_POINTS, Annotation, Labels
from scralign._labels.coordinates import parse_coordinate, to_points
from scralign._labels.documents import Element, as_size, root_tag, xml_elements
from scralign._labels.marks import Drawing, Mark, Rectangle, note_other_shapes, with_marks
from scralign._labels.problems import FaultError, quote
from scralign._labels.source import Source


def recognises(source: Source) -> bool:
    return root_tag(source) == "annotations"


def read(source: Source) -> Iterator[Annotation]:
    frames: dict[tuple[str, str], Drawing] = {}
    blanks: dict[tuple[str, str], Annotation] = {}
    others: Counter[str] = Counter()
    for element in xml_elements(source, ["image", "skeleton", "points", "box", "polygon", "mask"]):
        with source.findings.catching(faces=0):
            if element.tag == "image":
                blank, drawing = _of_image(source, element), Drawing()
                yield from _read_shapes(source, element.children, blank, drawing)
                yield from drawing.annotations(blank, source.findings)
            elif (track := element.parent) and track.tag == "track":
                if element.tag in ("polygon", "mask"):
                    others[element.tag] += 1
                elif not element.is_set("outside"):
                    element.attributes = track.attributes | element.attributes
                    key = element.get("task_id"), element.required("frame")
                    if key not in frames:
                        frames[key], blanks[key] = Drawing(), _of_frame(source, element)
                    yield from _read_shapes(source, [element], blanks[key], frames[key])
    for key, drawing in frames.items():
        if drawing.marks:
            yield from drawing.annotations(blanks[key], source.findings)
        else:
            others["rectangle"] += sum(map(len, drawing.rectangles.values()))
    note_other_shapes(+others, source.place, source.findings)


def _of_image(source: Source, image: Element) -> Annotation:
    name, subset = image.required("name"), image.get("subset")
    exported = (f"images/{subset}/{name}", f"images/{name}", name)
    found = (path for path in exported if source.folder.find(source.file.parent, path))
    size = as_size(image.get("width"), image.get("height"))
    blank = Annotation("cvat", source.file, image.place, next(found, name), points=NO_POINTS)
    return replace(blank, stated_size=size, part=subset)


def _of_frame(source: Source, shape: Element) -> Annotation:
    """An export with images has a PNG for each frame. Otherwise the video lies beside it."""
    if not (frame := shape.get("frame")).isdecimal() or len(frame) > 9:
        raise FaultError(shape.place, f"frame: {quote(frame)} is not a frame's number")
    name = f"frame_{int(frame):06}"
    blank = Annotation("cvat", source.file, shape.place, name, points=NO_POINTS)
    videos = source.folder.videos(source.file.parent)
    if len(videos) == 1 and not source.folder.images.anywhere(name):
        blank.image_name, blank.frame = videos[0].name, int(frame)
    blank.part = shape.get("subset")
    return blank


def _read_shapes(
    source: Source, shapes: list[Element], blank: Annotation, drawing: Drawing
) -> Iterator[Annotation]:
    """Yields whole shapes. Single points and all else go into the drawing."""
    whole = []
    for shape in shapes:
        with source.findings.catching():
            if shape.tag == "box":
                left, top, right, bottom = map(shape.number, ("xtl", "ytl", "xbr", "ybr"))
                rectangle = Rectangle((left, top, right, bottom), shape.get("label"))
                drawing.rectangles[_group(shape)].append(rectangle)
            elif shape.tag == "points" and len(marks := _marks(shape)) == 1:
                drawing.marks[_group(shape)] += marks
            elif shape.tag in ("points", "skeleton"):
                whole.append(shape)
            elif shape.tag != "tag":
                drawing.others[shape.tag] += 1
    for shape in whole:
        own = replace(blank, place=shape.place, category=shape.get("label"))
        if _group(shape) and (boxes := drawing.rectangles.get(_group(shape))):
            own.box = boxes.pop().box
        with source.findings.catching():
            if shape.tag == "points":
                xy = [mark[1:3] for mark in _marks(shape)]
                yield replace(own, points=to_points(xy, shape.place, may_be_scaled=False))
                continue
            parts = [child for child in shape.children if child.tag == "points"]
            marks = [mark for part in parts for mark in _marks(part)]
            if all(math.isnan(mark.x) for mark in marks):  # as where a track ends
                source.findings.add("note", "no_points", shape.place, "all its points are outside")
            else:
                face = with_marks(own, marks)
                face.omits_missing = False
                yield face


def _group(shape: Element) -> str:
    return shape.get("group_id") if shape.is_set("group_id") else ""


def _marks(element: Element) -> list[Mark]:
    name, is_hidden = element.get("label"), element.is_set("occluded")
    if element.is_set("outside"):
        return [Mark(name, math.nan, math.nan, is_hidden)]
    marks, place = [], element.place
    for pair in element.required("points").split(";"):
        x, comma, y = pair.partition(",")
        if not comma or "," in y:
            raise FaultError(place, f"points: {quote(element.get('points'))} is not x,y;x,y")
        at = parse_coordinate(x.strip(), place), parse_coordinate(y.strip(), place)
        marks.append(Mark(name, *at, is_hidden))
    return marks


def write(labels: Labels) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n'
    yield "  <meta><task><mode>annotation</mode><labels>\n"
    noun, end = escape(labels.noun), "<attributes/></label>\n"
    svg = escape("".join(_skeleton_drawing(labels)))
    yield f"    <label><name>{noun}</name><type>skeleton</type><svg>{svg}</svg>{end}"
    for name in map(escape, labels.names):
        yield f"    <label><name>{name}</name><type>points</type><parent>{noun}</parent>{end}"
    yield "  </labels></task></meta>\n"
    names = list(map(quoteattr, labels.names))
    for number, image in enumerate(labels.images):
        size = 'width="{}" height="{}"'.format(*image.size)
        yield f'  <image id="{number}" name={quoteattr(image.name)} {size}>\n'
        for shape in image.shapes:
            yield f'    <skeleton label={quoteattr(labels.noun)} source="file" z_order="0">\n'
            # A point that is outside still needs a place, where the annotator can find it.
            places = np.where(np.isnan(shape.points), np.nanmean(shape.points, 0), shape.points)
            for name, (x, y), flag in zip(names, places.tolist(), shape.flags, strict=True):
                yield (
                    f'      <points label={name} source="file" outside="{flag == 0:d}"'
                    f' occluded="{flag == 1:d}" points="{x:.3f},{y:.3f}"/>\n'
                )
            yield "    </skeleton>\n"
        yield "  </image>\n"
    yield "</annotations>\n"


def _skeleton_drawing(labels: Labels) -> Iterator[str]:
    """CVAT defines a skeleton by an SVG of its points, 100 units wide."""
    shapes = (shape.points for _, shape in labels.shapes())
    fullest = min(shapes, key=lambda points: np.isnan(points).sum(), default=None)
    if fullest is not None:
        moved = np.nan_to_num(fullest - np.nanmin(fullest, 0))
        places = (5 + 90 * moved / max(moved.max(), 1)).tolist()
        for node, (name, (x, y)) in enumerate(zip(labels.names, places, strict=True), 1):
            yield (
                f'<circle r="0.75" cx="{x:.2f}" cy="{y:.2f}" data-type="element node"'
                f' data-element-id="{node}" data-node-id="{node}"'
                f" data-label-name={quoteattr(name)}></circle>"
            )
