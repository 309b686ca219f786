"""Chooses the pictures that are most worth labelling: `--to-label`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scralign._aligner import Aligner, Face
from scralign._cli.outputs import Outputs
from scralign._errors import InputError
from scralign._labels.files import open_labels
from scralign._media.images import encode_image
from scralign._whole_files import write_whole
from scralign._wording import counted, printable

if TYPE_CHECKING:
    from av import VideoFrame

    from scralign._media.video import VideoReader

_THUMBNAIL_SIDE = 16
# The correlation of two thumbnails above which one picture would teach all that the other does.
_DUPLICATE_CORRELATION = 0.95


class _Candidate(NamedTuple):
    doubt: float
    thumbnail: NDArray[np.float32]
    name: Path
    faces: Sequence[Face]
    encode: Callable[[], bytes]


def doubt_of(face: Face) -> float:
    """The chance of a failure, plus the expected error, which tells confident fits apart."""
    left, top, right, bottom = face.box
    size = max(right - left, bottom - top)
    return 1 - face.confidence + float(face.expected_errors.mean()) / size


def thumbnail_of(image: NDArray[np.uint8], face: Face) -> NDArray[np.float32]:
    """Of the box alone, so that neither the background nor a move makes a face new."""
    left, top, right, bottom = (max(0, round(edge)) for edge in face.box)
    part = image[min(top, len(image) - 1) : bottom + 1, min(left, image.shape[1] - 1) : right + 1]
    grey = Image.fromarray(part if part.ndim == 2 else part[..., ::-1]).convert("L")
    small = grey.resize((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    levels = np.asarray(small, np.float32).ravel()
    levels = levels - levels.mean()
    return np.asarray(levels / (np.linalg.norm(levels) or 1), np.float32)


class LeastSure:
    """`target` is a folder for pictures and .pts files, or a label file with pictures beside it."""

    def __init__(
        self, target: Path, count: int, aligner: Aligner, outputs: Outputs, force: bool
    ) -> None:
        is_folder = target.is_dir() or not target.suffix
        self._folder = target if is_folder else target.parent
        self._target, self._count, self._aligner = target, count, aligner
        self._outputs, self._force = outputs, force
        self._candidates: list[_Candidate] = []
        # The names are known only at the end, which is too late to refuse.
        if not force and self._folder.exists() and any(self._folder.iterdir()):
            raise InputError(f"{self._folder}: is not empty; choose a new folder, or add --force")
        outputs.refuse_input(target, "--to-label")
        open_labels({}, target, None, aligner, force)

    def offer(
        self,
        name: Path,
        faces: Sequence[Face],
        thumbnail: Callable[[Face], NDArray[np.float32]],
        encode: Callable[[], bytes],
    ) -> None:
        if not faces:
            return
        worst, kept = max(faces, key=doubt_of), self._candidates
        # Twice as many are kept, since one newcomer can stand in for several.
        if len(kept) == 2 * self._count and doubt_of(worst) <= kept[-1].doubt:
            return
        new = _Candidate(doubt_of(worst), thumbnail(worst), name, faces, encode)
        distinct = []
        for old in kept:
            if old.thumbnail @ new.thumbnail < _DUPLICATE_CORRELATION:
                distinct.append(old)
            elif old.doubt >= new.doubt:
                return
        self._candidates = sorted([*distinct, new], key=lambda each: -each.doubt)[: 2 * self._count]

    def offer_frame(
        self, video: "VideoReader", frame: "VideoFrame", number: int, faces: Sequence[Face]
    ) -> None:
        name = Path(f"{Path(video.name).stem if video.is_file else 'frame'}_{number:06}.png")
        self.offer(
            name,
            faces,
            lambda face: thumbnail_of(video.luma(frame), face),
            lambda: encode_image(name, video.bgr(frame)),
        )

    def write(self) -> None:
        chosen = {
            self._outputs.claim(self._folder / each.name, "--to-label"): each
            for each in self._candidates[: self._count]
        }
        for picture, candidate in chosen.items():
            write_whole(picture, [candidate.encode()])
        named = {picture: candidate.name for picture, candidate in chosen.items()}
        labels = open_labels(named, self._target, None, self._aligner, self._force)
        assert labels
        for picture, candidate in chosen.items():
            labels.add(picture, candidate.faces)
        rest = "" if len(chosen) == self._count else "; the others are near-duplicates or empty"
        summary = f"{self._target}: {counted(len(chosen), 'picture')} to label{rest}"
        for line in (*labels.finish(), summary):
            print(printable(line), file=sys.stderr)
