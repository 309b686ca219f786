"""Where written labels go. Labels that are already there are replaced only if asked."""

import filecmp
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from scralign._aligner import Aligner, Face
from scralign._errors import InputError
from scralign._labels.annotation import LabelledImage, Labels, Shape, are_numbered
from scralign._labels.formats import FORMATS, label_studio, yolo
from scralign._labels.limits import MAX_TEXT_BYTES
from scralign._media.folders import ImageIndex, fold
from scralign._media.image_header import read_header
from scralign._whole_files import write_whole
from scralign._wording import noun_of, printable

FORMAT_OF_SUFFIX = {".xml": "imglab", ".json": "coco", ".csv": "csv", ".tps": "tps"}
FILE_FOR_EACH_IMAGE = ("pts", "labelme", "yolo")
_UNWRITABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_YOLO_PARTS = {"": "train", "train": "train", "valid": "val", "test": "test"}
FEATURES = {
    "names": "the points' names",
    "box": "boxes",
    "hidden": "which points are hidden (they keep their positions)",
    "depths": "depths",
    "identity": "IDs and individuals' names",
    "tps": "scales, comments and curves",
    "part": "the division into train, valid and test",
    "group": "which images belong to one video or group",
}


class LabelWriter(ABC):
    def __init__(self, format: str, blank: Labels, force: bool) -> None:
        self.format, self._blank, self._force = format, blank, force
        self._resolved: Callable[[Path], Path] = cache(Path.resolve)  # images share folders

    @abstractmethod
    def existing(self, image: Path) -> list[Path]:
        """The files that labelling this image would replace."""

    @abstractmethod
    def add_shapes(self, image: Path, shapes: Sequence[Shape], part: str, group: str) -> None: ...

    def keeps(self, image: Path) -> bool:
        return not self._force and bool(self.existing(image))

    def add(self, image: Path, faces: Sequence[Face]) -> None:
        # Most programs that read .pts or .tps take only two columns.
        shapes = [_shape(face, with_depths=self.format == "csv") for face in faces]
        self.add_shapes(image, shapes, "", "")

    def finish(self) -> list[str]:
        """Says what was not written."""
        return [f"{self.format} cannot hold {each}" for each in dict.fromkeys(self._blank.lost)]

    def _labelled(self, image: Path, file: Path, shapes: Sequence[Shape]) -> LabelledImage:
        folder = os.path.relpath(self._resolved(image.parent), self._resolved(file.parent))
        if _UNWRITABLE.search(name := Path(folder, image.name).as_posix()):
            raise InputError(
                f"{printable(str(image))}: its name is not UTF-8 or has control characters, "
                "so an annotation file cannot hold it"
            )
        header = read_header(image)
        return LabelledImage(name, header.size, header.orientation, shapes)

    def _write(self, file: Path, images: list[LabelledImage]) -> None:
        write = FORMATS[self.format].write
        assert write
        labels = replace(self._blank, images=images, path=file)
        chunks: Iterable[bytes] = (text.encode() for text in write(labels))
        write_whole(file, chunks, is_one_of_many=self.format in FILE_FOR_EACH_IMAGE)


def open_labels(
    named: Mapping[Path, Path],
    output: Path | None,
    format: str | None,
    aligner: Aligner,
    force: bool,
) -> LabelWriter | None:
    """For a model's fits. `named` gives each image's name inside a folder of labels."""
    if output is None and format is None:
        return None
    names = aligner.metadata.get("scheme", {}).get("point_names")
    blank = blank_labels(names, aligner.point_count, noun_of(aligner.metadata))
    return open_writer(named, output, choose_format(output, format), blank, force)


def blank_labels(names: Sequence[str] | None, count: int, noun: str) -> Labels:
    """Numbers count from 0, as on contact sheets and in messages."""
    if not names or are_numbered(names) or len(set(names)) < count:
        names = list(map(str, range(count)))
    return Labels([], tuple(map(printable, names)), noun)


def choose_format(output: Path | None, format: str | None) -> str:
    if output is None and format not in ("pts", "labelme"):
        raise InputError(f"--format {format} needs --output")
    if format or output is None:
        return format or "pts"
    suffix = output.suffix.lower()
    if suffix == ".csv" and output.name.startswith("CollectedData_"):
        return "deeplabcut"
    if suffix in yolo.CONFIG_SUFFIXES:
        return "yolo"
    if suffix not in (*FORMAT_OF_SUFFIX, ".pts", "") and not output.is_dir():
        raise InputError(
            f"{output}: --output is a folder, or a .csv, .json, .tps, .xml or .yaml file; "
            "or give --format"
        )
    return FORMAT_OF_SUFFIX.get(suffix, "pts")


def open_writer(
    named: Mapping[Path, Path], output: Path | None, format: str, blank: Labels, force: bool
) -> LabelWriter:
    if output is None:
        return _FileForEach(format, blank, force, {image: image for image in named})
    suffix, own = output.suffix.lower(), FORMATS[format].suffixes[0]
    if format not in FILE_FOR_EACH_IMAGE:
        if suffix != own or output.is_dir():
            raise InputError(f"{output}: for {format}, --output is a file that ends in {own}")
        return _OneFile(format, blank, force, output)
    if format == "yolo" and suffix in yolo.CONFIG_SUFFIXES:
        return _YoloFolder(blank, force, output, named)
    if suffix == own and len(named) == 1 and format != "yolo":
        places = {image: output.with_suffix(image.suffix) for image in named}
        return _FileForEach(format, blank, force, places)
    if output.is_file() or (suffix in (*FORMAT_OF_SUFFIX, own) and not output.is_dir()):
        raise InputError(f"{output}: {format} has a file for each image, so --output is a folder")
    if format == "yolo":
        return _YoloFolder(blank, force, output / "data.yaml", named)
    return _FileForEach(format, blank, force, {each: output / named[each] for each in named})


def copy_image(image: Path, copy: Path) -> None:
    check_copy(image, copy)
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(image, copy)


def check_copy(image: Path, copy: Path) -> None:
    if os.path.lexists(copy) and not (copy.is_file() and filecmp.cmp(image, copy, shallow=False)):
        raise InputError(f"{copy}: exists, and is another image; choose another folder")


class _OneFile(LabelWriter):
    """For all images, written at the end."""

    def __init__(self, format: str, blank: Labels, force: bool, path: Path) -> None:
        super().__init__(format, blank, force)
        self._path = path
        self._interface = path.with_suffix(".interface.txt") if format == "label-studio" else None
        self._images: list[LabelledImage] = []
        for file in filter(None, (path, self._interface)):
            check_absent(file, force)
        path.parent.mkdir(parents=True, exist_ok=True)

    def existing(self, image: Path) -> list[Path]:
        return [self._path] if self._path.exists() else []

    def add_shapes(self, image: Path, shapes: Sequence[Shape], part: str, group: str) -> None:
        labelled = self._labelled(image, self._path, shapes)
        self._images.append(labelled._replace(part=part, group=group))

    def finish(self) -> list[str]:
        if self._images:
            check_absent(self._path, self._force)
            self._write(self._path, self._images)
            if self._interface:
                write_whole(self._interface, [label_studio.interface(self._blank).encode()])
            is_table = ".txt" in FORMATS[self.format].suffixes
            if not is_table and self._path.stat().st_size > MAX_TEXT_BYTES:
                self._blank.lost.append("so many shapes in a file that scralign reads; use csv")
        return super().finish()


class _FileForEach(LabelWriter):
    """A .pts for each shape or labelme's for each image, where `places` says that it would be."""

    def __init__(self, format: str, blank: Labels, force: bool, places: dict[Path, Path]) -> None:
        super().__init__(format, blank, force)
        if len(set(places.values())) < len(places):
            raise InputError("two of the images have the same name, so their labels would clash")
        folders = {place.parent for place in places.values()}
        present = [file for folder in folders if folder.is_dir() for file in folder.iterdir()]
        self._places, self._suffix = places, FORMATS[format].suffixes[0]
        self._images = ImageIndex({*present, *places.values()})
        self._labels: defaultdict[Path, list[Path]] = defaultdict(list)
        for file in present:
            if fold(file.suffix) == self._suffix:
                for image in self._owners(file):
                    self._labels[image].append(file)

    def existing(self, image: Path) -> list[Path]:
        return self._labels.get(self._places[image], [])

    def add_shapes(self, image: Path, shapes: Sequence[Shape], part: str, group: str) -> None:
        if not shapes:  # finding nothing is no reason to delete labels
            return
        place = self._places[image]
        batches = [[shape] for shape in shapes] if self.format == "pts" else [list(shapes)]
        files = self._names(place, len(batches))
        if self.format == "pts":  # which names no image
            labelled = LabelledImage("", (0, 0), 1, shapes)
        else:
            labelled = self._labelled(image, place, shapes)
        old = [file for file in self.existing(image) if self._owners(file) == [place]]
        for file in files:
            check_absent(file, self._force)
        for file in old:
            if file not in files:
                file.unlink()
        for file, batch in zip(files, batches, strict=True):
            self._write(file, [labelled._replace(shapes=batch)])

    def _owners(self, file: Path) -> list[Path]:
        if self.format == "pts":
            return self._images.beside(file)
        return self._images.inside(file.parent, file.stem)

    def _names(self, place: Path, count: int) -> list[Path]:
        """With the image's extension in them, if they would otherwise point at another image."""
        ends = [""] if count == 1 else [f"_{number + 1}" for number in range(count)]
        for stem in (place.stem, place.name):
            files = [place.with_name(f"{stem}{end}{self._suffix}") for end in ends]
            if all(self._owners(file) == [place] for file in files):
                return files
        raise InputError(f"its {self._suffix} files' names would clash with another image's")


class _YoloFolder(LabelWriter):
    """YOLO finds labels by their image's path, so images are copied to images/ beside labels/."""

    def __init__(self, blank: Labels, force: bool, path: Path, named: Mapping[Path, Path]) -> None:
        super().__init__("yolo", blank, force)
        check_absent(path, force)
        self._path, self._named, self._root = path, named, path.parent.resolve()
        self._taken: set[str] = set()
        self._folders: defaultdict[str, set[str]] = defaultdict(set)

    def existing(self, image: Path) -> list[Path]:
        names = (self._name(image, part).with_suffix(".txt") for part in _YOLO_PARTS)
        return [file for name in names if (file := self._root / "labels" / name).exists()]

    def add_shapes(self, image: Path, shapes: Sequence[Shape], part: str, group: str) -> None:
        if not shapes:  # with no labels, YOLO would learn it as background
            return
        name = self._name(image, part)
        while fold(str(name.with_suffix(""))) in self._taken:
            name = name.with_stem(f"{name.stem}_{name.suffix[1:]}")
        self._taken.add(fold(str(name.with_suffix(""))))
        file = self._root / "labels" / name.with_suffix(".txt")
        labelled = self._labelled(image, image, shapes)
        check_absent(file, self._force)
        copy_image(image, self._root / "images" / name)
        self._write(file, [labelled])
        # sleap-io finds the labels by replacing "/images" in this path.
        self._folders[_YOLO_PARTS[part]].add("/".join(["./images", *name.parts[:-1][:1]]))

    def finish(self) -> list[str]:
        if self._folders:
            folders = {part: sorted(each) for part, each in self._folders.items()}
            write_whole(self._path, [yolo.config(self._blank, folders).encode()])
        return super().finish()

    def _name(self, image: Path, part: str) -> Path:
        """Inside images/."""
        whole = self._resolved(image.parent) / image.name
        if whole.is_relative_to(self._root / "images"):
            return whole.relative_to(self._root / "images")
        *folders, name = self._named[image].parts
        reserved = ("images", "labels", *_YOLO_PARTS, "val")
        return Path(
            _YOLO_PARTS[part], *(each for each in folders if fold(each) not in reserved), name
        )


def _shape(face: Face, with_depths: bool) -> Shape:
    angles = {name: getattr(face.pose, name) for name in ("yaw", "pitch", "roll") if face.pose}
    return Shape(
        points=face.points,
        box=face.box,
        confidence=face.confidence,
        measures={**angles, **face.measures},
        depths=face.depths if with_depths else None,
        hidden=None if face.visibility is None else face.visibility < 0.5,
    )


def check_absent(file: Path, force: bool) -> None:
    if file.exists() and not force:
        raise InputError(f"{file}: exists; choose another name, or add --force")
