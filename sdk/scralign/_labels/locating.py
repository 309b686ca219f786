"""Finds each shape's image, though the files were moved or came from another machine.

A path that leads nowhere is matched by its last parts. Since 001.jpg may be in many folders, such
a match is dropped whenever something else has as good a claim to the image.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from scralign._labels.annotation import Annotation
from scralign._labels.folder import Folder, path_parts
from scralign._labels.problems import FaultError, quote
from scralign._media.folders import IMAGE_SUFFIXES, fold, is_image, pts_stems

_MAX_NAMESAKES = 2000


class _Claim(NamedTuple):
    matching_parts: int
    nearness: int
    written: str


def locate_images(folder: Folder, faces: list[Annotation]) -> list[Annotation]:
    locator = _Locator(folder)
    found = folder.findings.keep_valid(faces, locator.try_exactly)
    found = folder.findings.keep_valid(found, locator.try_elsewhere)
    return folder.findings.keep_valid(found, locator.confirm)


class _Locator:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._videos = folder, cache(folder.videos_named)
        self._claim_of: dict[Annotation, _Claim] = {}
        self._claims: defaultdict[Path, set[_Claim]] = defaultdict(set)
        self._exact: dict[Path, Path] = {}
        self._working_folders: set[tuple[Path, str]] = set()

    def try_exactly(self, face: Annotation) -> None:
        if image := self._of_pts(face) if face.format == "pts" else self._at_path(face):
            face.image = self._exact.setdefault(image, image)
            self._folder.used.add(image)
            self._working_folders.add(_written_folder(face))

    def try_elsewhere(self, face: Annotation) -> None:
        if face.image in self._exact:
            return
        # For labels/train/a.pts, images/train/a.jpg is likelier than images/test/a.jpg.
        written = face.place.file if face.format == "pts" else face.image_name
        parts = [fold(part) for part in path_parts(written)]
        for name in pts_stems(face.file) if face.format == "pts" else parts[-1:]:
            if namesakes := (self._folder.images.anywhere if face.frame is None else self._videos)(
                name
            ):
                parts[-1] = fold(name)
                break
        # If its neighbours in the file are where it says, this image is lost and not moved.
        if not namesakes or _written_folder(face) in self._working_folders:
            raise _absent(face)
        image, claim = self._best(face, parts, namesakes)
        if claim.matching_parts == 1 and parts[-2:-1] and parts[-2] in self._image_folders:
            raise _absent(face)
        self._claim(face, image, claim)

    def confirm(self, face: Annotation) -> None:
        if not (own := self._claim_of.get(face)):
            return
        if face.image in self._exact:
            raise _absent(face)
        for other in self._claims[face.image]:
            if other.written == own.written:
                # The same bare name from a farther file, as in train/ and test/, is another image.
                is_beaten = other.nearness > own.nearness and own.matching_parts == 1
            else:
                is_beaten = other.matching_parts >= own.matching_parts
            if is_beaten:
                raise _absent(face)

    def _claim(self, face: Annotation, image: Path, claim: _Claim) -> None:
        face.image, self._claim_of[face] = image, claim
        self._claims[image].add(claim)
        self._folder.used.add(image)

    def _at_path(self, face: Annotation) -> Path | None:
        return self._folder.find(face.file.parent, face.image_name)

    def _of_pts(self, face: Annotation) -> Path | None:
        file = face.file
        if images := self._folder.images.beside(file):
            return self._only(face, images)
        if not (file.stem.isdecimal() and len(file.stem) < 9):
            return None
        videos = self._folder.videos(file.parent) or self._folder.videos(file.parent.parent)
        is_300vw = file.parent.name.lower() == "annot"
        if not videos or (not is_300vw and videos[0].parent in self._above_numbered_images):
            return None
        own = [video for video in videos if fold(video.stem) == fold(file.parent.name)]
        # 300-VW counts frames from 1. A folder that has a file 0 counts from there.
        has_zero = self._folder.entries(file.parent, "0.pts", f"{'0' * len(file.stem)}.pts")
        face.format, face.frame = "300vw", int(file.stem) - (0 if has_zero else 1)
        return self._only(face, own or videos)

    def _best(self, face: Annotation, parts: list[str], images: list[Path]) -> tuple[Path, _Claim]:
        if len(images) > _MAX_NAMESAKES:
            self._only(face, images)
        written = tuple(parts[:-1])
        origin = face.file.parts[:-1], "" if face.format == "pts" else fold(face.file.stem)
        ranks = [_rank(image.parts[:-1], written, *origin) for image in images]
        best = max(ranks)
        image = self._only(
            face, [one for one, its in zip(images, ranks, strict=True) if its == best]
        )
        return image, _Claim(best[0], best[1] + best[2], "/".join(parts))

    def _only(self, face: Annotation, images: list[Path]) -> Path:
        if len(images) > 1:
            self._folder.used.update(images[:3])
            names = " or ".join(self._folder.name(image) for image in images[:3])
            message = f"could belong to {names}; keep one of them, or give its path"
            raise FaultError(face.place, message, "ambiguous_image")
        return images[0]

    @cached_property
    def _above_numbered_images(self) -> set[Path]:
        files = self._folder.files
        folders = {file.parent for file in files if file.stem.isdecimal() and is_image(file)}
        return folders.union(*(folder.parents for folder in folders))

    @cached_property
    def _image_folders(self) -> set[str]:
        return {fold(file.parent.name) for file in self._folder.files if is_image(file)}


@lru_cache(maxsize=4 * _MAX_NAMESAKES)
def _rank(
    folder: tuple[str, ...], written: tuple[str, ...], origin: tuple[str, ...], stem: str
) -> tuple[int, int, bool]:
    """How likely a folder is to be the one that a file with this stem, in `origin`, means."""
    matching = 1 + _common_length(map(fold, reversed(folder)), reversed(written))
    nearness = _common_length(folder, origin)
    # CVAT keeps the images of person_keypoints_Train.json in images/Train.
    is_subset = any(f"_{stem}".endswith(f"_{fold(part)}") for part in folder[nearness:])
    return matching, nearness, is_subset


def _written_folder(face: Annotation) -> tuple[Path, str]:
    origin = face.file.parent if face.file.suffix.lower() == ".pts" else face.file
    return origin, "/".join(path_parts(face.image_name)[:-1])


def _common_length(first: Iterable[str], second: Iterable[str]) -> int:
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _absent(face: Annotation) -> FaultError:
    if face.format == "pts":
        message = f"there is no image of that name beside it ({', '.join(IMAGE_SUFFIXES)})"
    else:
        kind = "image" if face.frame is None else "video"
        message = f"the {kind} {quote(face.image_name)} is not in the data set"
    return FaultError(face.place, message, "missing_image")
