"""Which files a folder holds, and which of them belong together."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from scralign._errors import InputError

COMMON_IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
IMAGE_SUFFIXES = (*COMMON_IMAGE_SUFFIXES, ".avif", ".gif", ".heic", ".heif", ".jfif", ".jp2")
UNREADABLE_PHOTO_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".jxl", ".nef", ".orf", ".raf", ".rw2")
VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm")
MAX_FOLDER_DEPTH = 32


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_hidden(name: str) -> bool:
    """What file managers and archivers leave behind."""
    return name.startswith(".") or name == "__MACOSX"


def fold(name: str) -> str:
    """The same for names that differ only in letter case or in how macOS stores accents."""
    return unicodedata.normalize("NFC", name).casefold()


def files_under(
    folder: Path, on_unlistable: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    """At any depth, sorted. Links are followed, unless they lead back up."""

    def walk(directory: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
        target = directory.resolve()
        if target in ancestors:
            return
        if len(ancestors) > MAX_FOLDER_DEPTH:
            raise InputError(f"{directory}: is over {MAX_FOLDER_DEPTH} folders deep")
        try:
            names = sorted(entry.name for entry in directory.iterdir())
        except OSError as error:
            if on_unlistable is None:
                raise
            return on_unlistable(error)
        for entry in (directory / name for name in names if not is_hidden(name)):
            if os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises if access is denied)
                yield from walk(entry, (*ancestors, target))
            else:
                yield entry

    return walk(folder, ())


def image_folders_near(annotations: Path) -> list[Path]:
    """Where CVAT, COCO and WFLW keep the images: beside the annotations' folder."""

    def holds_images(folder: Path) -> bool:
        name = fold(folder.name)
        is_named = name in ("images", "wflw_images") or fold(annotations.stem).endswith(f"_{name}")
        return is_named and folder.is_dir() and not annotations.is_relative_to(folder)

    above = [folder for folder in annotations.parents[1:3] if os.access(folder, os.R_OK)]
    return [each for folder in above for each in sorted(folder.iterdir()) if holds_images(each)]


def pts_stems(pts: Path) -> tuple[str, str]:
    """name.pts and name.jpg.pts belong to name.jpg; so does name_2.pts, without a name_2.jpg."""
    return pts.stem, re.sub(r"_\d{1,3}$", "", pts.stem)


def _prefer_common(images: list[Path]) -> list[Path]:
    """Few labelling tools open a HEIC, so labels belong to the JPEG that was made from it."""
    common = [image for image in images if image.suffix.lower() in COMMON_IMAGE_SUFFIXES]
    converted = {(image.parent, image.stem) for image in common}
    return common + [each for each in images if (each.parent, each.stem) not in converted]


class ImageIndex:
    """Finds images by their name, with or without its extension, in any letter case."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._anywhere: defaultdict[str, list[Path]] = defaultdict(list)
        self._by_folder: defaultdict[tuple[str, str], list[Path]] = defaultdict(list)
        for image in filter(is_image, files):
            folder = str(image.parent)
            for name in (fold(image.name), fold(image.stem)):
                self._anywhere[name].append(image)
                self._by_folder[folder, name].append(image)

    def anywhere(self, name: str) -> list[Path]:
        return _prefer_common(self._anywhere.get(fold(name), []))

    def inside(self, folder: Path, name: str) -> list[Path]:
        images = self._by_folder.get((str(folder), fold(name)), [])
        exact = [image for image in images if name in (image.stem, image.name)]
        return _prefer_common(exact or images)

    def beside(self, pts: Path) -> list[Path]:
        """The images that a .pts file may belong to: one, unless it is lost or ambiguous."""
        whole, shortened = pts_stems(pts)
        return self.inside(pts.parent, whole) or self.inside(pts.parent, shortened)
