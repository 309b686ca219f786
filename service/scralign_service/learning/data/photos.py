"""Which faces come from one photo or one video, and so belong on one side of a split."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from statistics import median

from scralign._labels.annotation import Annotation, mean_distance, span_of
from scralign._labels.folder import Folder
from scralign._labels.formats.deeplabcut import VIDEOS_FOLDER
from scralign._wording import printable

# HELEN and AFW: the photo's number, then the face's. A word or a padded counter (IMG_0001,
# 2024_001) numbers separate photos instead.
_FACE_OF_PHOTO = re.compile(r"(\d+)_[1-9]\d?")
# A longer run is a series such as 20240131_1 to 20240131_80.
_MAX_FACES_OF_PHOTO = 24
_ROBOFLOW_COPY = re.compile(r"(.+?)(?:_(?:jpe?g|png|bmp|webp))?\.rf\.\w+", re.IGNORECASE)
# CVAT's frame_000012, and Roboflow's clip_mp4-0012.
_FRAME = re.compile(r"(.*(?:(?<![a-z])frame|[_.](?:mp4|mov|avi|mkv|webm)))[-_ ]?\d+", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"\d{1,18}$")
_MIN_FRAMES, _MAX_FRAME_STEP = 5, 0.02  # of the face's span


def photo_keys(folder: Folder, faces: list[Annotation]) -> list[str]:
    images = list(dict.fromkeys(face.image for face in faces))
    names = {image: folder.name(image.with_suffix("")) for image in images}
    origins = _origins(set(names.values()))
    groups = _Groups()
    first_copy: dict[object, str] = {}
    for face in faces:
        name = names[face.image]
        groups.join(name, origins.get(name, name))
        groups.join(name, first_copy.setdefault(face.picture.identity, name))
        if face.group:
            groups.join(name, f"{face.place.file}: {printable(face.group)}")
        if face.image.parent.parent.name == VIDEOS_FOLDER:
            groups.join(name, folder.name(face.image.parent))
        if face.format == "pts" and face.file.parent.name.lower() == "annot":
            groups.join(name, face.place.file.rpartition("/")[0])  # 300-VW's frames, extracted
    for frames in _steady_runs(faces, names):
        for name in frames:
            groups.join(name, frames[0])
    return [groups.find(names[face.image]) for face in faces]


def _steady_runs(faces: list[Annotation], names: dict[Path, str]) -> Iterator[list[str]]:
    """Numbered images in which the face hardly moves from one to the next are a video's frames."""
    runs: defaultdict[tuple[str, object], dict[int, Annotation]] = defaultdict(dict)
    for face in faces:
        if number := _LAST_NUMBER.search(names[face.image]):
            prefix = names[face.image][: number.start()]
            runs[prefix, face.picture.stored_size].setdefault(int(number[0]), face)
    for run in runs.values():
        frames = [run[number] for number in sorted(run)]
        pairs = islice(pairwise(frames), 0, None, 1 + len(frames) // 200)
        steps = [mean_distance(a.points, b.points) / span_of(a.points) for a, b in pairs]
        if len(frames) >= _MIN_FRAMES and median(steps) < _MAX_FRAME_STEP:
            yield [names[face.image] for face in frames]


def _origins(names: set[str]) -> dict[str, str]:
    """What images were made from, where their names say so."""
    origins, of_photo = {}, {}
    for name in names:
        directory, slash, stem = name.rpartition("/")
        if copy := _ROBOFLOW_COPY.fullmatch(stem):
            directory, slash, stem = "", "", copy[1]  # its copies may be in train/ and in valid/
        stem = stem.removesuffix("_mirror")  # as in dlib's copy of 300-W
        frame = _FRAME.fullmatch(stem)
        origin = directory + slash + (frame[1] if frame else stem)
        if face := _FACE_OF_PHOTO.fullmatch(stem):
            of_photo[origin] = directory + slash + face[1]
        if face or origin != name:
            origins[name] = origin
    sizes = Counter(of_photo.values())
    photos = {cut: key for cut, key in of_photo.items() if sizes[key] <= _MAX_FACES_OF_PHOTO}
    return {name: photos.get(origin, origin) for name, origin in origins.items()}


class _Groups:
    """Disjoint sets, each named by its least member."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def find(self, key: str) -> str:
        while (parent := self._parents.get(key, key)) != key:
            self._parents[key] = self._parents.get(parent, parent)
            key = parent
        return key

    def join(self, first: str, second: str) -> None:
        least, other = sorted((self.find(first), self.find(second)))
        if other != least:
            self._parents[other] = least
