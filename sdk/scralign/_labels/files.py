"""Where `scralign align` puts labels. Labels that are already there are replaced only if asked."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from scralign._aligner import Aligner, Face
from scralign._errors import InputError
from scralign._labels.writers import (
    LabelledImage,
    format_coco,
    format_csv,
    format_imglab,
    format_pts,
)
from scralign._media.folders import ImageIndex, fold
from scralign._media.image_header import read_header
from scralign._whole_files import write_whole

FORMAT_OF_SUFFIX = {".xml": "imglab", ".json": "coco", ".csv": "csv"}


class PtsFiles:
    """A file for each face, where `places` says that its image is, or would be."""

    def __init__(self, places: dict[Path, Path], overwrite: bool) -> None:
        if len(set(places.values())) < len(places):
            raise InputError("two of the images have the same name, so their labels would clash")
        folders = {place.parent for place in places.values()}
        present = [file for folder in folders if folder.is_dir() for file in folder.iterdir()]
        self._places, self._overwrite = places, overwrite
        self._images = ImageIndex({*present, *places.values()})
        self._labels: defaultdict[Path, list[Path]] = defaultdict(list)
        for file in present:
            if fold(file.suffix) == ".pts":
                for image in self._images.beside(file):
                    self._labels[image].append(file)

    def keeps(self, image: Path) -> bool:
        return not self._overwrite and self._places[image] in self._labels

    def add(self, image: Path, faces: Sequence[Face]) -> None:
        if not faces:  # finding nothing is no reason to delete labels
            return
        place = self._places[image]
        files = self._names(place, len(faces))
        place.parent.mkdir(parents=True, exist_ok=True)
        for old in self._labels.get(place, []):
            if self._images.beside(old) == [place]:
                old.unlink()
        for file, face in zip(files, faces, strict=True):
            with file.open("x", encoding="utf-8") as output:
                output.write(format_pts(face.points))

    def finish(self) -> None:
        pass

    def _names(self, place: Path, count: int) -> list[Path]:
        """With the image's extension in them, if they would otherwise point at another image."""
        ends = [""] if count == 1 else [f"_{number + 1}" for number in range(count)]
        for stem in (place.stem, place.name):
            files = [place.with_name(f"{stem}{end}.pts") for end in ends]
            if all(self._images.beside(file) == [place] for file in files):
                return files
        raise InputError(f"no names for its {count} .pts files would lead back to it")


class LabelFile:
    """One file for all images, written at the end."""

    def __init__(self, path: Path, format: str, aligner: Aligner, overwrite: bool) -> None:
        if FORMAT_OF_SUFFIX.get(path.suffix.lower()) != format or path.is_dir():
            raise InputError(
                f"{path}: --output is a file that ends in .xml for imglab, .json for coco "
                "or .csv for csv"
            )
        if path.exists() and not overwrite:
            raise InputError(f"{path}: exists; choose another name, or add --overwrite")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._format, self._aligner = path, format, aligner
        self._images: list[LabelledImage] = []

    def keeps(self, image: Path) -> bool:
        return False

    def add(self, image: Path, faces: Sequence[Face]) -> None:
        name = Path(
            os.path.relpath(image.parent.resolve(), self._path.parent.resolve()), image.name
        )
        if str(name).encode(errors="replace").decode() != str(name):
            raise InputError("its name is not UTF-8, so an annotation file cannot hold it")
        self._images.append(LabelledImage(name.as_posix(), read_header(image), faces))

    def finish(self) -> None:
        if not self._images:
            return
        # Excel reads a CSV as UTF-8 only after a byte-order mark, which trips other programs.
        text = self._text()
        is_marked = self._format == "csv" and not text.isascii()
        write_whole(self._path, [text.encode("utf-8-sig" if is_marked else "utf-8")])

    def _text(self) -> str:
        count = self._aligner.point_count
        if self._format == "imglab":
            return format_imglab(self._images)
        if self._format == "csv":
            return format_csv(self._images, count)
        names = self._aligner.metadata.get("scheme", {}).get("point_names")
        # Names that are all numbered would be read back in their numbers' order.
        if not names or all(any(map(str.isdecimal, name)) for name in names):
            names = [str(number + 1) for number in range(count)]
        return format_coco(self._images, names)
