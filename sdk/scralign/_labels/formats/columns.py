"""What the columns of a table of shapes mean, judged by their names."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from scralign._labels.coordinates import check_point_limit
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.tables import from_text_cell
from scralign._runtime import MIN_POINTS

_Words = tuple[str, ...]

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DOTTED = re.compile(r"(.+)\.([a-z]+)", re.IGNORECASE)
_UNITS = {"px", "pixel", "pixels"}
# What a column holds for the point that the rest of its name gives.
_ROLES = {"x": "x", "y": "y", "z": "z"}
_ROLES |= dict.fromkeys(("v", "vis", "visible", "visibility"), "visible")
_ROLES |= dict.fromkeys(("occluded", "occ", "hidden"), "hidden")
_BOX_WORDS = {"box", "bbox", "bb", "bounding", "rect", "roi", "crop", "face"}
_SHORT = {"width": "w", "height": "h"}
_CORNERS = ("left top right bottom", "xmin ymin xmax ymax", "minx miny maxx maxy")
_PREFIXED_CORNERS = ("x1 y1 x2 y2", "x0 y0 x1 y1")
_CORNER_AND_SIZE = ("left top w h", "xmin ymin w h", "x y w h")
_GROUP_NAMES = ("group", "video", "videoid", "videoname", "clip", "sequence")
_PART_NAMES = ("split", "subset", "partition", "set")


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    coordinates: list[int]
    """x and y of each point in turn."""
    depths: dict[int, int]
    """A point's index, and its column."""
    visible: dict[int, int]
    hidden: dict[int, int]
    box: list[int]
    box_has_size: bool
    """The box's last two columns are its width and height."""
    group: int | None
    part: int | None
    frame: int | None
    """In SLEAP's tables, whose rows are of a video's frames."""
    others: list[int]


def is_header(cells: list[str]) -> bool:
    return sum("x" in _words(cell) for cell in cells) >= MIN_POINTS


def parse_header(cells: list[str], place: Place) -> Columns:
    words = dict(enumerate(map(_words, cells)))
    # x, y, x, y, ..., which pandas saves as x, y, x.1, y.1, ...
    is_run = sum(cell.lower() in ("x", "x.1") for cell in cells) > 1
    box, box_has_size = _find_box(words, is_run)
    whole = {"".join(each): column for column, each in words.items()}
    frame = whole.get("frameidx") if {"track", "instancescore"} & whole.keys() else None
    # In nose.x, the name is taken as it is written.
    dotted = {
        column: (from_text_cell(match[1]), match[2].lower())
        for column, cell in enumerate(cells)
        if (match := _DOTTED.fullmatch(cell))
    }
    if sum(role == "x" for _, role in dotted.values()) < MIN_POINTS:
        dotted = {}
    points = _find_points(
        {column: each for column, each in words.items() if column not in box}, dotted, is_run
    )
    if frame is None:
        points = {name: roles for name, roles in points.items() if not _is_about_the_box(name)}
    for name, roles in points.items():
        if wrong := [axis for axis in "xy" if len(roles[axis]) != 1]:
            example = quote(cells[(roles["x"] or roles["y"])[0]])
            amount = "more than one" if roles[wrong[0]] else "no"
            raise FaultError(
                place, f"the point {name!r} of {example} has {amount} {wrong[0]} column"
            )
    check_point_limit(len(points), place)
    if len(points) < MIN_POINTS:
        raise FaultError(place, f"names x and y of fewer than {MIN_POINTS} points, besides any box")
    coordinates = [roles[axis][0] for roles in points.values() for axis in "xy"]
    depths, visible, hidden = (
        {point: roles[role][0] for point, roles in enumerate(points.values()) if roles[role]}
        for role in ("z", "visible", "hidden")
    )
    group, part = (
        next((whole[name] for name in names if name in whole), None)
        for names in (_GROUP_NAMES, _PART_NAMES)
    )
    used = {*box, *coordinates, *depths.values(), *visible.values(), *hidden.values(), group, part}
    others = [column for column in words if column not in used and column != frame]
    return Columns(
        tuple(points),
        coordinates,
        depths,
        visible,
        hidden,
        box,
        box_has_size,
        group,
        part,
        frame,
        others,
    )


def _words(cell: str) -> _Words:
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", cell).lower())
    return tuple(word for word in words if word not in _UNITS)


def _find_box(words: dict[int, _Words], is_run: bool) -> tuple[list[int], bool]:
    bare: dict[str, int] = {}
    prefixed: dict[str, int] = {}
    for column, each in words.items():
        key = "".join(_SHORT.get(word, word) for word in each if word not in _BOX_WORDS)
        (prefixed if _BOX_WORDS.intersection(each) else bare)[key] = column
    # x1, y1, x2, y2 are a box, unless they are two of a longer run of points.
    numbered = {key for key in bare if re.fullmatch(r"x\d+", key)}
    if is_run:
        bare.pop("x", None)
    for columns, may_be_numbered in ((prefixed, "x3" not in prefixed), (bare, len(numbered) == 2)):
        layouts = (*_CORNERS, *(_PREFIXED_CORNERS if may_be_numbered else ()), *_CORNER_AND_SIZE)
        for layout in map(str.split, layouts):
            if all(key in columns for key in layout):
                return [columns[key] for key in layout], layout[-1] == "h"
    return [], False


def _find_points(
    words: dict[int, _Words], dotted: dict[int, tuple[str, str]], is_run: bool
) -> dict[str, defaultdict[str, list[int]]]:
    """Each point's columns by their role, in the order of the header."""
    points: dict[str, defaultdict[str, list[int]]] = {}
    seen: Counter[str] = Counter()
    for column, each in words.items():
        if column in dotted:
            name, word = dotted[column]
            if word in _ROLES:
                points.setdefault(name, defaultdict(list))[_ROLES[word]].append(column)
            continue
        axes = [word for word in each if word in ("x", "y")] or [w for w in each if w in _ROLES]
        if len(axes) != 1:
            continue
        role, name = _ROLES[axes[0]], "_".join(word for word in each if word != axes[0])
        if not name and is_run:
            name = str(seen[role])
            seen[role] += 1
        if name:
            points.setdefault(name, defaultdict(list))[role].append(column)
    return {name: roles for name, roles in points.items() if roles["x"] or roles["y"]}


def _is_about_the_box(name: str) -> bool:
    words = set(_words(name))
    is_measure = words <= {"face", "min", "max", "scale", "offset", "size", "resolution"}
    return is_measure or bool(words & (_BOX_WORDS - {"face"}))
