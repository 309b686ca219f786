"""Where `scralign align` puts labels. Labels that are already there are replaced only if asked."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from scralign._aligner import Aligner, Face
from scralign._errors import InputError
from scralign._labels.annotation import LabelledImage
from scralign._labels.formats.coco import format_coco
from scralign._labels.formats.imglab import format_imglab
from scralign._labels.formats.pts import format_pts
from scralign._labels.formats.table import format_csv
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

    def finish(self) -> list[str]:
        return []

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

    def finish(self) -> list[str]:
        if not self._images:
            return []
        # Excel reads a CSV as UTF-8 only after a byte-order mark, which trips other programs.
        text = self._text()
        is_marked = self._format == "csv" and not text.isascii()
        write_whole(self._path, [text.encode("utf-8-sig" if is_marked else "utf-8")])
        return []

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


def open_labels(
    named: dict[Path, Path],
    output: Path | None,
    format: str | None,
    aligner: Aligner,
    overwrite: bool,
) -> PtsFiles | LabelFile | None:
    if output is None:
        if format not in (None, "pts"):
            raise InputError(f"--format {format} needs --output")
        return PtsFiles({image: image for image in named}, overwrite) if format else None
    format = format or FORMAT_OF_SUFFIX.get(output.suffix.lower())
    if format and format != "pts":
        return LabelFile(output, format, aligner, overwrite)
    if output.suffix.lower() == ".pts" and len(named) == 1:
        [image] = named
        return PtsFiles({image: output.with_suffix(image.suffix)}, overwrite)
    if output.is_file() or (output.suffix and not format and not output.is_dir()):
        raise InputError(
            f"{output}: --output is an .xml, .json or .csv file, or a folder for .pts files"
        )
    return PtsFiles({image: output / name for image, name in named.items()}, overwrite)
