"""DeepLabCut's CollectedData CSV: a row for each image, under three or four rows of headers."""

import math
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePosixPath

from scralign._labels.annotation import Annotation, LabelledImage, Labels
from scralign._labels.coordinates import to_points
from scralign._labels.folder import path_parts
from scralign._labels.problems import FaultError, Place, quote
from scralign._labels.source import Source
from scralign._labels.tables import (
    as_path_cell,
    as_text_cell,
    check_width,
    csv_line,
    decimal_mark,
    find_table,
    from_text_cell,
    number_cells,
    parse_cells,
)

VIDEOS_FOLDER = "labeled-data"  # holds a folder of frames for each video
_LEVELS = ("scorer", "individuals", "bodyparts", "coords")
_UNIQUE = "single"  # the "individual" whose points belong to the scene


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 2 and cells[0].lower() in _LEVELS


def recognises(source: Source) -> bool:
    return "bodyparts" in source.head.lower() and bool(find_table(source, _is_header))


def read(source: Source) -> Iterator[Annotation]:
    (place, first), rows = find_table(source, _is_header) or ((source.place, [""]), iter(()))
    levels = {first[0].lower(): first}
    while "coords" not in levels and (row := next(rows, None)) and _is_header(row[1]):
        levels[row[1][0].lower()] = row[1]
    if not {"bodyparts", "coords"} <= levels.keys():
        raise FaultError(place, "lacks DeepLabCut's row of bodyparts or of coords")
    axes = [cell.lower() for cell in levels["coords"]]
    if "likelihood" in axes and not source.file.name.lower().startswith("collecteddata"):
        source.pass_over("holds DeepLabCut's predictions, not labels, so it is not read")
        return
    animals = _columns(levels, axes, place)
    if len(animals) > 1 and (unique := animals.pop(_UNIQUE, None)):
        message = f"the unique body parts are not used: {quote(', '.join(unique))}"
        source.findings.add("note", "other_columns", place, message)
    name_width = min(axes.index("x"), axes.index("y"))
    header = [f"{part} {axis}" for part, axis in zip(levels["bodyparts"], axes, strict=False)]
    layouts = [(name, tuple(parts), [*chain(*parts.values())]) for name, parts in animals.items()]
    if not (first_rows := list(islice(rows, 100))):
        raise FaultError(source.place, "has a header, but no rows")
    mark = decimal_mark(first_rows, range(name_width, len(axes)))
    for place, cells in chain(first_rows, rows):
        if _is_header(cells):
            if cells != levels.get(cells[0].lower()):
                raise FaultError(place, "starts a second table with other columns")
            continue
        if not any(cells[name_width:]):
            source.findings.add("note", "no_points", place, "has no labelled points", 1)
            continue
        image = "/".join(filter(None, cells[:name_width]))
        folders = path_parts(image)[:-1]
        video = folders[-1] if folders[-2:-1] == [VIDEOS_FOLDER] else ""
        for animal, names, columns in layouts:
            with source.findings.catching():
                check_width((place, cells), header, max(columns))
                values = parse_cells((place, cells), header, columns, mark)
                if len(layouts) == 1 or not all(map(math.isnan, values)):
                    own = place.at(place.line, animal)
                    points = to_points(values, own, may_be_scaled=False)
                    face = Annotation("deeplabcut", source.file, own, image, points=points)
                    face.names, face.identity, face.group = names, animal, video
                    yield face


def _columns(
    levels: dict[str, list[str]], axes: list[str], place: Place
) -> dict[str, dict[str, tuple[int, int]]]:
    """For each animal and body part, the columns of x and y."""
    found: dict[tuple[str, str], list[int]] = {}
    for column, axis in enumerate(axes):
        if axis in ("x", "y"):
            animal, part = (
                from_text_cell("".join(levels.get(level, [])[column : column + 1]))
                for level in ("individuals", "bodyparts")
            )
            found.setdefault((animal, part), []).append(column)
    animals: dict[str, dict[str, tuple[int, int]]] = {}
    for (animal, part), columns in found.items():
        if not part or sorted(axes[column] for column in columns) != ["x", "y"]:
            raise FaultError(place, f"the body part {quote(part)} needs one x and one y column")
        x, y = sorted(columns, key=axes.__getitem__)
        animals.setdefault(animal, {})[part] = x, y
    if not animals:
        raise FaultError(place, "its row of coords has no x and y")
    return animals


def write(labels: Labels) -> Iterator[str]:
    most = max(len(image.shapes) for image in labels.images)
    animals = list(dict.fromkeys(shape.identity for _, shape in labels.shapes()))
    # Identities are individuals if they recur, as the IDs of specimens do not.
    are_individuals = (
        all(animals)
        and len(animals) <= 2 * most
        and all(
            len({shape.identity for shape in image.shapes}) == len(image.shapes)
            for image in labels.images
        )
    )
    if not (animals and are_individuals):
        if any(animals):
            labels.lost.append("IDs that are not the same few individuals in every image")
        animals, are_individuals = [f"individual{n + 1}" for n in range(max(most, 1))], False
    scorer = labels.path.stem.partition("CollectedData_")[2] or "scralign"
    columns = [
        (scorer, one, part, axis) for one in animals for part in labels.names for axis in "xy"
    ]
    indices = [_index(labels, image) for image in labels.images]
    if any(len(index) == 1 for index in indices):
        indices = [[image.name] for image in labels.images]
    padding = [""] * (len(indices[0]) - 1)
    for level, cells in zip(_LEVELS, zip(*columns, strict=True), strict=True):
        if level != "individuals" or most > 1 or are_individuals:
            yield csv_line([level, *padding, *map(as_text_cell, cells)])
    for index, image in zip(indices, labels.images, strict=True):
        owners = [shape.identity for shape in image.shapes] if are_individuals else animals
        shapes = dict(zip(owners, image.shapes, strict=False))
        row = list(map(as_path_cell, index))
        for one in animals:
            row += (
                number_cells(shapes[one].points) if one in shapes else [""] * 2 * len(labels.names)
            )
        yield csv_line(row)


def _index(labels: Labels, image: LabelledImage) -> list[str]:
    """Inside a project, a frame is named from the project's folder, in three columns."""
    parts = PurePosixPath(image.name).parts
    if len(parts) == 1:
        parts = (*labels.path.absolute().parts[-3:-1], *parts)
    return list(parts) if len(parts) == 3 and parts[0] == VIDEOS_FOLDER else [image.name]
