"""Opens every image once, so that none fails in the middle of training. No pixels are kept."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

from scralign import InputError
from scralign._labels.annotation import Annotation, Picture
from scralign._labels.folder import Folder
from scralign._labels.problems import FaultError
from scralign._labels.reading import OnProgress
from scralign._media.image_header import Header, ImageTooLargeError, read_header
from scralign._media.images import fingerprint_image
from scralign._parallel import run_ahead
from scralign._wording import counted
from scralign_service.learning.data.video import count_frames, read_video_header
from scralign_service.learning.errors import DataError

_THREADS = 2  # each holds one decoded image
_BATCH_PIXELS, _MAX_BATCH = 2**20, 32


def attach_pictures(
    folder: Folder, faces: list[Annotation], on_progress: OnProgress
) -> list[Annotation]:
    frames_wanted: dict[Path, int] = {}
    for face in faces:
        wanted = 0 if face.frame is None else face.frame + 1
        frames_wanted[face.image] = max(wanted, frames_wanted.get(face.image, 0))
    survey = _Survey(folder, frames_wanted, on_progress)

    def attach(face: Annotation) -> None:
        name = folder.name(face.image) if face.image in survey.faults else ""
        if name:
            raise FaultError(face.place, f"{name}: {survey.faults[face.image]}", "unreadable_image")
        header, identity = survey.headers[face.image], survey.fingerprints.get(face.image)
        if face.frame is not None and face.frame >= (count := survey.frame_counts[face.image]):
            message = f"{folder.name(face.image)} ends after {counted(count, 'frame')}"
            raise FaultError(face.place, message, "missing_image")
        face.picture = Picture(*header, identity or face.picture_path)

    return folder.findings.keep_valid(faces, attach)


def check_images(folder: Folder, images: Iterable[Path], on_progress: OnProgress) -> None:
    for image, cause in _Survey(folder, dict.fromkeys(images, 0), on_progress).faults.items():
        folder.findings.add("error", "unreadable_image", folder.place(image), cause)


class _Survey:
    """`frames_wanted` is 0 for an image. All headers come first, so a limit is met at once."""

    def __init__(
        self, folder: Folder, frames_wanted: dict[Path, int], on_progress: OnProgress
    ) -> None:
        self._folder, self._frames_wanted = folder, frames_wanted
        self.headers: dict[Path, Header] = {}
        self._shared: dict[Header, Header] = {}  # a large data set has few sizes
        self.fingerprints: dict[Path, bytes] = {}
        self.frame_counts: dict[Path, int] = {}
        self.faults: dict[Path, str] = {}
        for done, file in enumerate(frames_wanted, 1):
            self._attempt(self._read_header, file)
            on_progress(0.1 * done / len(frames_wanted))
        batches = self._batches()
        for done, (_, result) in enumerate(run_ahead(self._decode_all, batches, _THREADS), 1):
            result.result()
            on_progress(0.1 + 0.9 * done / len(batches))

    def _batches(self) -> list[list[Path]]:
        """Handing a thread one small image would take a quarter as long as decoding it."""
        batches: list[list[Path]] = []
        room = 0
        for file, header in self.headers.items():
            if room <= 0:
                batches.append([])
                room = _BATCH_PIXELS
            batches[-1].append(file)
            pixels = max(math.prod(header.stored_size), _BATCH_PIXELS // _MAX_BATCH)
            room -= _BATCH_PIXELS if self._frames_wanted[file] else pixels
        return batches

    def _decode_all(self, files: list[Path]) -> None:
        for file in files:
            self._attempt(self._decode, file)

    def _attempt(self, step: Callable[[Path], None], file: Path) -> None:
        try:
            step(file)
        except InputError as error:
            cause = str(error).removeprefix(f"{file}: ")
            if isinstance(error, ImageTooLargeError):
                raise DataError(f"{self._folder.name(file)}: {cause}") from error
            self.faults[file] = cause

    def _read_header(self, file: Path) -> None:
        if not file.is_file():
            raise InputError("is a broken link, or is not a regular file")
        header = (read_video_header if self._frames_wanted[file] else read_header)(file)
        self.headers[file] = self._shared.setdefault(header, header)

    def _decode(self, file: Path) -> None:
        if wanted := self._frames_wanted[file]:
            self.frame_counts[file] = count_frames(file, wanted)
        else:
            self.fingerprints[file] = fingerprint_image(file)
