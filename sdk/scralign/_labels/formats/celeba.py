"""CelebA's lists: a count, a header that leaves out the image, and a line for each image."""

import re
from collections.abc import Iterator

from scralign._labels.annotation import Annotation
from scralign._labels.coordinates import is_number, parse_coordinate, to_points
from scralign._labels.problems import FaultError, quote
from scralign._labels.source import Source
from scralign._runtime import MIN_POINTS

_BOXES, _PARTS = "list_bbox_celeba.txt", "list_eval_partition.txt"
OTHER_LISTS = (_BOXES, _PARTS, "list_attr_celeba.txt", "identity_celeba.txt")
_PART_NAMES = {"0": "train", "1": "valid", "2": "test"}
# Both sets of images have the same names.
_IMAGE_FOLDERS = {
    "list_landmarks_celeba.txt": "img_celeba",
    "list_landmarks_align_celeba.txt": "img_align_celeba",
}


def _names(line: str) -> tuple[str, ...] | None:
    fields = line.split()
    fields = fields[len(fields) % 2 :]
    names = tuple(field[:-2] for field in fields[::2])
    is_header = line.lower().split()[-len(fields) :] == [
        f"{name.lower()}_{axis}" for name in names for axis in "xy"
    ]
    return names if is_header and len(names) >= MIN_POINTS else None


def recognises(source: Source) -> bool:
    """A header with tabs and a column for the image is an ordinary table's."""
    return any(
        _names(line) and not ("\t" in line and len(line.split()) % 2)
        for line in source.first_lines()
    )


def read(source: Source) -> Iterator[Annotation]:
    folder, lines = source.folder, source.content_lines()
    names = next(filter(None, (_names(line) for _, line in lines)), ())
    images = _IMAGE_FOLDERS.get(source.file.name.lower(), "")
    parts = _other_list(source, _PARTS) if images else {}
    boxes = _other_list(source, _BOXES) if images == "img_celeba" else {}
    prefix = None
    for place, line in lines:
        with source.findings.catching():
            image, *fields = line.rsplit(None, 2 * len(names))
            if len(fields) != 2 * len(names) or is_number(image.split()[-1]):
                message = f"{quote(line)} is not an image and then {2 * len(names)} numbers"
                raise FaultError(place, message, "point_count")
            if prefix is None:
                usual = (f"{above}{images}/" for above in ("../Img/", "../", "Img/"))
                found = (each for each in usual if folder.find(source.file.parent, each + image))
                prefix = next(found, f"{images}/") if images else ""
            points = to_points([parse_coordinate(field, place) for field in fields], place)
            face = Annotation("celeba", source.file, place, prefix + image, points=points)
            face.names, face.part = names, _PART_NAMES.get(parts.get(image, ""), "")
            if re.fullmatch(r"(-?\d{1,6}\s+){3}\d{1,6}", boxes.get(image, "")):
                left, top, width, height = map(float, boxes[image].split())
                face.box = left, top, left + width, top + height
            yield face


def _other_list(source: Source, name: str) -> dict[str, str]:
    """The rest of each image's line."""
    for path in (name, f"../Eval/{name}"):
        if file := source.folder.find(source.file.parent, path):
            rows = (line.split(None, 1) for _, line in Source(source.folder, file).content_lines())
            return {row[0]: row[-1] for row in rows}
    return {}
