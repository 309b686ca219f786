"""Video from files, pipes, streams and cameras, through PyAV."""

import errno
import io
import math
import os
import re
import ssl
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from scralign._errors import InputError
from scralign._media.orientation import turned_view

STREAM_TIMEOUT_SECONDS = 10.0
_STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
_SECRETS = re.compile(r"(?<=://)[^/]*@|\?.*")  # a password, or a query that may hold one
# The first plane of these is 8-bit luma.
_LUMA_FORMATS = re.compile(r"gray|nv\d\d|yuv[aj]?4\d\dp")
# By the signs of a display matrix's a, b, c and d, which show (x, y) at (ax + cy, bx + dy).
_ORIENTATIONS: dict[tuple[int, ...], int] = {
    (1, 0, 0, 1): 1,
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
# The quick conversion to BGR darkens by two levels.
_ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# FFmpeg also opens text files as videos of a terminal.
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")
# What FFmpeg writes as the length of an AVI file that it cannot seek in.
_UNKNOWN_AVI_LENGTH = 2**30


class VideoReader:
    """`source` is a file, `-` for standard input, an RTSP or HTTP address, or a camera."""

    def __init__(self, source: str, *, with_sound: bool = False) -> None:
        self.name = "standard input" if source == "-" else source
        if "://" in source:
            self.name = _SECRETS.sub("", source)
        self.is_file = source != "-" and os.path.isfile(source)  # noqa: PTH113 (it never raises)
        self._is_camera = not self.is_file and (
            source.isdecimal() or (source.startswith("/dev/") and Path(source).is_char_device())
        )
        self._is_stream = not self.is_file and bool(_STREAM.match(source))
        self._pipe: io.FileIO | None = None
        self._is_stopped = False
        self._container = self._open(source)
        self._format = self._container.format.name.partition(",")[0]
        video = self._container.streams.best("video")
        is_video = isinstance(video, av.VideoStream) and video.cctx
        if not is_video or self._format in _TEXT_FORMATS:
            self.close()
            raise InputError(f"{self.name}: is damaged, or is not a video")
        assert isinstance(video, av.VideoStream)
        self._video = video
        if self.is_file:  # on a live source, each thread would add a frame of delay
            video.cctx.thread_type = "AUTO"
        self.fps = float(video.guessed_rate or 30)
        self.duration = (self._container.duration or 0) / av.time_base or None
        sound = self._container.streams.best("audio") if with_sound else None
        self.sound = sound if isinstance(sound, av.AudioStream) and sound.cctx else None
        self.sound_packets: list[av.Packet[Any]] = []
        """Those met so far, for a writer to take."""
        self.time_offset = 0.0
        """From a frame's time to the container's, which the sound has."""
        self._orientation, self._degrees = 1, 0.0
        self._to_grey, self._to_bgr = VideoReformatter(), VideoReformatter()

    def _open(self, source: str) -> InputContainer:
        options: dict[str, str] = {}
        format = timeout = None
        address: str | io.FileIO
        cause, exists = "is damaged, or is not a video", os.path.exists(source)  # noqa: PTH110
        if self._is_camera:
            cause = "the camera cannot be opened"
            address, format, options = _camera(source)
        elif source == "-" or (exists and Path(source).is_fifo()):
            # Python reads it, since FFmpeg would not let Ctrl-C's handler run while it waits.
            address = self._pipe = io.FileIO(os.dup(0) if source == "-" else source)
            options = {"protocol_whitelist": "data"}  # so that a playlist is not followed
        elif self._is_stream:
            address, timeout = source, STREAM_TIMEOUT_SECONDS
            options = {"rtsp_flags": "prefer_tcp", "tls_verify": "1"}
            if authorities := ssl.get_default_verify_paths().cafile:
                options["ca_file"] = authorities
        elif exists and not Path(source).is_dir():
            address = f"file:{source}"  # so that a colon in its name is not taken for a protocol
        else:
            raise InputError(f"{self.name}: there is no such video file")
        try:
            return av.open(address, "r", format, options, timeout=timeout)
        except av.FFmpegError as error:
            if timeout and not isinstance(error, av.InvalidDataError):
                cause = f"cannot be opened: {_reason(error)}"
            elif isinstance(error, PermissionError):
                cause = f"cannot be read: {error.strerror}"
            raise InputError(f"{self.name}: {cause}") from None

    def __iter__(self) -> Iterator[tuple[float, NDArray[np.uint8]]]:
        return ((seconds, self.bgr(frame)) for seconds, frame in self.frames())

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """With rising times, in seconds from the first. At a break, raises after the last one."""
        last, interval, tick = None, 1 / self.fps, float(self._video.time_base)
        for frame in self._decode():
            # Motion JPEG over HTTP has no times, and FFmpeg would make up 25 frames a second.
            is_untimed = self._format == "mpjpeg" and not self.is_file
            # An AVI file has only decoding times, which are even.
            ticks = frame.dts if self._format == "avi" else frame.best_effort_timestamp
            stamp = monotonic() if is_untimed else None if ticks is None else ticks * tick
            if last is None:
                self._read_display_matrix(frame)
                self.time_offset, last = stamp or 0.0, 0.0
            elif stamp is None:
                last += interval
            elif stamp - self.time_offset < last - 1:  # recordings joined end to end
                last += interval
                self.time_offset = stamp - last
            else:
                last = max(stamp - self.time_offset, last + 0.001)
            yield last, frame
            if self._is_stopped:
                return

    def _decode(self) -> Iterator[av.VideoFrame]:
        video, sound_index = self._video, self.sound.index if self.sound else None
        frames = damaged = packets = 0
        last_packets: dict[int, av.Packet[Any]] = {}
        cause = ""
        try:
            for packet in self._container.demux():
                index = packet.stream_index
                if packet.size:
                    last_packets[index] = packet
                if packet.stream is video:
                    packets += bool(packet.size)
                    try:
                        decoded = video.decode(packet)
                    except av.InvalidDataError:
                        damaged += bool(frames)  # a recording may begin between key frames
                        continue
                    frames += len(decoded)
                    yield from decoded
                elif index == sound_index and packet.size:
                    self.sound_packets.append(packet)
        except av.FFmpegError as error:
            # An HTTP stream of no stated length ends by hanging up, which FFmpeg calls an error.
            if not (error.errno == errno.EIO and self._is_stream and not self._container.size):
                cause = f": {_reason(error)}"
            with suppress(av.FFmpegError):
                decoded = video.decode(None)
                frames += len(decoded)
                yield from decoded
        if self._is_stopped:
            return
        if not frames and self._format == "mov" and not self.is_file:
            cause = ": an MP4 file whose index is at its end cannot be piped; give its name"
        if cause or not frames or self._is_camera or self._is_cut_short(packets, last_packets):
            raise InputError(f"{self.name}: ends unexpectedly after {frames:,} frames{cause}")
        if damaged and self.is_file:
            raise InputError(f"{self.name}: is damaged: {damaged:,} frames could not be decoded")

    def _is_cut_short(self, packets: int, last_packets: "dict[int, av.Packet[Any]]") -> bool:
        """By the container's own account. MPEG-TS and raw streams give none."""
        last = last_packets[self._video.index]
        # The last frame in the file may be shown several frames before the end.
        slack = 0.1 + 4 / self.fps
        if self._format == "mov":
            listed = sum(entry.size > 0 for entry in self._video.index_entries)
            return last.is_corrupt or packets < listed
        if self._format == "avi":
            # Its length is in ticks, which outnumber the packets where frames were dropped.
            missing = (self._video.frames - (last.dts or 0)) * float(self._video.time_base)
            is_stated = self._video.frames < _UNKNOWN_AVI_LENGTH
            return last.is_corrupt or (is_stated and missing > slack)
        if self._format in ("matroska", "flv") and self.duration:
            if self._container.duration_estimation_method != "stream":
                return False
            # The stated length is the longest stream's.
            reached = max(
                ((packet.pts or 0) + (packet.duration or 0)) * float(packet.time_base)
                for packet in last_packets.values()
            )
            return reached + slack < self.duration
        return False

    def _read_display_matrix(self, frame: av.VideoFrame) -> None:
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        negligible = max(map(abs, (a, b, c, d))) / 100
        signs = tuple((value > negligible) - (value < -negligible) for value in (a, b, c, d))
        self._orientation = _ORIENTATIONS.get(signs, 0)
        if not self._orientation:
            self._orientation = 4 if a * d < b * c else 1
            self._degrees = math.degrees(math.atan2(b, a))

    @property
    def pixel_aspect(self) -> float:
        """A shown pixel's width over its height."""
        stored = float(self._video.sample_aspect_ratio or 1)
        return 1 / stored if self._orientation > 4 else stored

    def luma(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        """Turned as a player shows it. For most videos, a view of the decoder's own buffer."""
        if not _LUMA_FORMATS.fullmatch(frame.format.name):
            frame = self._to_grey.reformat(frame, format="gray")
        plane = frame.planes[0]
        if plane.line_size < 0:  # bottom-up
            return self._shown(np.asarray(frame.to_ndarray(format="gray"), np.uint8))
        shape, strides = (frame.height, frame.width), (plane.line_size, 1)
        return self._shown(np.ndarray(shape, np.uint8, memoryview(plane), strides=strides))

    def bgr(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        pixels = self._to_bgr.reformat(frame, format="bgr24", interpolation=_ACCURATE).to_ndarray()
        return np.ascontiguousarray(self._shown(np.asarray(pixels, np.uint8)))

    def _shown(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if self._orientation != 1:
            pixels = turned_view(pixels, self._orientation)
        if self._degrees:
            from PIL import Image

            turned = Image.fromarray(pixels).rotate(-self._degrees, Image.Resampling.BILINEAR)
            return np.asarray(turned)
        return pixels

    def stop(self) -> None:
        """Ends the frames without an error. For a signal's handler."""
        self._is_stopped = True
        if self._pipe and not self._pipe.closed:  # the interrupted read then meets the end
            with io.FileIO(os.devnull) as nothing:
                os.dup2(nothing.fileno(), self._pipe.fileno())

    def close(self) -> None:
        self._container.close()
        if self._pipe:
            self._pipe.close()


def _camera(source: str) -> tuple[str, str, dict[str, str]]:
    """FFmpeg's address, format and options."""
    system: str = sys.platform
    if system == "darwin":
        return f"{source}:none", "avfoundation", {"framerate": "30"}
    if system == "win32":
        from av.device import enumerate_input_devices

        cameras = [each for each in enumerate_input_devices("dshow") if "video" in each.media_types]
        name = cameras[int(source)].name if int(source) < len(cameras) else ""
        return f"video={name}", "dshow", {}
    return f"/dev/video{source}" if source.isdecimal() else source, "v4l2", {}


def _reason(error: av.FFmpegError) -> str:
    if isinstance(error, av.ExitError):
        return f"no answer in {STREAM_TIMEOUT_SECONDS:.0f} seconds"
    return str(error.strerror)
