"""Video files and cameras. Needs OpenCV, so import this module only where one is used."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scralign._errors import InputError

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
# A container's frame count is only an estimate where the frame rate varies.
_COMPLETE_SHARE = 0.9


class VideoReader:
    """Yields each frame's time in seconds, and its BGR pixels as a player would show them."""

    def __init__(self, source: str) -> None:
        path = Path(source)
        self._source, self._is_camera = source, not path.is_file()
        if self._is_camera and not (source.isdecimal() or path.is_char_device()):
            raise InputError(f"{source}: there is no such video file")
        # An absolute path, which FFmpeg cannot mistake for an address.
        is_number = self._is_camera and source.isdecimal()
        self._capture = (
            cv2.VideoCapture(int(source)) if is_number else cv2.VideoCapture(path.resolve())
        )
        if not self._capture.isOpened():
            cause = "no camera answers" if self._is_camera else "is damaged, or is not a video"
            raise InputError(f"{source}: {cause}")
        stated_fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = stated_fps if stated_fps > 0 else 30.0
        stated_count = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        self.frame_count = stated_count if stated_count > 0 else None

    def __iter__(self) -> Iterator[tuple[float, NDArray[np.uint8]]]:
        began, count, seconds = time.monotonic(), 0, 0.0
        while (frame := self._capture.read()[1]) is not None:
            position = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            seconds = time.monotonic() - began if self._is_camera else position
            yield seconds, np.asarray(frame)
            count += 1
        reached = max(count, seconds * self.fps)
        if self._is_camera or not count or reached < _COMPLETE_SHARE * (self.frame_count or 0) - 1:
            raise InputError(f"{self._source}: breaks off after {count} frames")

    def close(self) -> None:
        self._capture.release()


class VideoWriter:
    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in _CODECS:
            raise InputError(f"{path}: a video's name must end in {', '.join(_CODECS)}")
        self._path, self._fps, self._writer = path, fps, cv2.VideoWriter()

    def write(self, frame: NDArray[np.uint8]) -> None:
        codec = cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()])
        size = frame.shape[1], frame.shape[0]
        if not (
            self._writer.isOpened()
            or self._writer.open(self._path.resolve(), codec, self._fps, size)
        ):
            raise InputError(f"{self._path}: cannot be written")
        self._writer.write(frame)

    def close(self) -> None:
        self._writer.release()
