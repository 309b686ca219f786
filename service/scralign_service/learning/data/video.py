"""Frames of an annotated video, by their index."""

import threading
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scralign import InputError
from scralign._media.image_header import Header, check_size

_lock = threading.Lock()


def read_video_header(video: Path) -> Header:
    capture = _open(video)
    size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    check_size(size, video)
    return Header(size, 1)


def count_frames(video: Path, most: int) -> int:
    """By decoding them, since the count that a container states is an estimate."""
    capture, count = _open(video), 0
    while count < most and capture.grab():
        count += 1
    return count


def read_frame(video: Path, index: int, *, grey: bool) -> NDArray[np.uint8]:
    with _lock:
        frame = _cursor(video, video.stat().st_mtime_ns).read(index)
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), np.uint8) if grey else frame


class _Cursor:
    """Only moves forward, since seeking lands on a neighbouring frame in many files."""

    def __init__(self, video: Path) -> None:
        self._video, self._capture, self._index = video, _open(video), -1

    def read(self, index: int) -> NDArray[np.uint8]:
        if index < self._index:
            self._capture, self._index = _open(self._video), -1
        while self._index < index and self._capture.grab():
            self._index += 1
        frame = self._capture.retrieve()[1] if self._index == index else None
        if frame is None:
            raise InputError(f"{self._video}: ends unexpectedly after {self._index + 1} frames")
        return np.asarray(frame, np.uint8)


@lru_cache(maxsize=2)
def _cursor(video: Path, modified_ns: int) -> _Cursor:
    return _Cursor(video)


def _open(video: Path) -> cv2.VideoCapture:
    try:
        with video.open("rb") as file:
            start = file.read(12)
    except OSError as error:
        raise InputError(f"{video}: cannot be read: {error.strerror}") from error
    # FFmpeg goes by a file's content, and would follow a playlist to other files and to URLs.
    is_avi = start.startswith(b"RIFF") and start.endswith(b"AVI ")
    is_mp4 = start.startswith(b"\0") and start[4:8] in (b"ftyp", b"moov", b"mdat", b"wide")
    if is_avi or is_mp4 or start.startswith(b"\x1a\x45\xdf\xa3"):
        capture = cv2.VideoCapture(video.resolve(), cv2.CAP_FFMPEG)
        if capture.isOpened():
            return capture
    raise InputError(f"{video}: is damaged, or is not an AVI, MP4, QuickTime or Matroska video")
