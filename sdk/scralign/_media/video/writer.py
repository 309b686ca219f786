"""Videos that keep their source's times and sound, in codecs that browsers play."""

from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray

from scralign._errors import InputError
from scralign._media.video.reader import VideoReader


class _Codecs(NamedTuple):
    video: str
    options: dict[str, str]
    sound: str
    copied_sound: tuple[str, ...]


_H264 = _Codecs("libx264", {"preset": "veryfast", "crf": "20"}, "aac", ("aac", "mp3"))
_VP9_OPTIONS = {"deadline": "realtime", "cpu-used": "8", "crf": "28", "b": "0"}
_CODECS = {
    ".mp4": _H264,
    ".mov": _H264,
    ".mkv": _H264,
    ".webm": _Codecs("libvpx-vp9", _VP9_OPTIONS, "libopus", ("opus", "vorbis")),
    ".avi": _Codecs("mjpeg", {"qmin": "2", "qmax": "2"}, "pcm_s16le", ()),
}
_TICK = Fraction(1, 90_000)


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"{path}: a video's name must end in {', '.join(_CODECS)}")


class VideoWriter:
    def __init__(self, path: Path, fps: float, source: VideoReader | None = None) -> None:
        check_video_name(path)
        path.touch()  # FFmpeg would find a fault only at the first frame
        self._path, self._source, self._codecs = path, source, _CODECS[path.suffix.lower()]
        self._rate = Fraction(fps).limit_denominator(1001)
        # An AVI file has a slot for each frame, and no times.
        self._tick = 1 / self._rate if path.suffix.lower() == ".avi" else _TICK
        # With its index first, a browser can play it while it downloads.
        options = {"movflags": "+faststart"} if path.suffix.lower() in (".mp4", ".mov") else {}
        self._container = av.open(f"file:{path}", "w", options=options)
        self._video: av.VideoStream | None = None
        self._sound: av.AudioStream | None = None
        self._last_tick, self._last_sound = -1, -1.0
        self._is_copying = False

    def write(self, pixels: NDArray[np.uint8], seconds: float | None = None) -> None:
        """A BGR frame; by default it follows the last at the frame rate."""
        if any(odd := [side % 2 for side in pixels.shape[:2]]):  # 4:2:0 needs even sides
            pixels = np.pad(pixels, [(0, odd[0]), (0, odd[1]), (0, 0)], "edge")
        video = self._video or self._add_streams(*pixels.shape[:2])
        frame = av.VideoFrame.from_ndarray(pixels, "bgr24").reformat(
            format="yuv420p",
            dst_colorspace=video.cctx.colorspace,
            dst_color_range=video.cctx.color_range,
        )
        step = round(1 / self._rate / self._tick)
        if seconds is None:
            self._last_tick = 0 if self._last_tick < 0 else self._last_tick + step
        else:
            self._last_tick = max(round(seconds / self._tick), self._last_tick + 1)
        frame.pts, frame.duration, frame.time_base = self._last_tick, step, self._tick
        try:
            self._container.mux(video.encode(frame))
            self._write_sound()
        except av.FFmpegError as error:
            raise InputError(f"{self._path}: cannot be written: {error.strerror}") from None

    def _add_streams(self, height: int, width: int) -> av.VideoStream:
        codecs, source = self._codecs, self._source
        video = self._container.add_stream(codecs.video, self._rate, codecs.options)
        assert isinstance(video, av.VideoStream)
        context, is_jpeg = video.cctx, codecs.video == "mjpeg"
        context.width, context.height, context.pix_fmt = width, height, "yuv420p"
        context.time_base = video.time_base = self._tick
        context.colorspace = Colorspace.ITU601 if is_jpeg else Colorspace.ITU709
        context.color_range = ColorRange.JPEG if is_jpeg else ColorRange.MPEG
        if source:
            context.sample_aspect_ratio = Fraction(source.pixel_aspect).limit_denominator(1000)
        if source and source.sound:
            self._is_copying = source.sound.cctx.codec.canonical_name in codecs.copied_sound
            sound: object
            if self._is_copying:
                sound = self._container.add_stream_from_template(source.sound)
            else:
                layout = "mono" if source.sound.cctx.channels == 1 else "stereo"
                sound = self._container.add_stream(codecs.sound, 48_000, layout=layout)
            assert isinstance(sound, av.AudioStream)
            self._sound = sound
        self._video = video
        return video

    def _write_sound(self) -> None:
        if not (self._sound and self._source and self._source.sound_packets):
            return
        for packet in self._source.sound_packets:
            if packet.pts is None:
                continue
            packet.pts = packet.dts = packet.pts - round(
                self._source.time_offset / packet.time_base
            )
            seconds = packet.pts * float(packet.time_base)
            # Sound from before the first frame would push that frame back.
            if seconds >= 0 and seconds > self._last_sound:
                self._last_sound = seconds
                self._container.mux(self._converted(packet, self._sound))
        self._source.sound_packets.clear()

    def _converted(self, packet: "av.Packet[Any]", sound: av.AudioStream) -> "list[av.Packet[Any]]":
        if self._is_copying:
            packet.stream = sound
            return [packet]
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            return []
        return [encoded for frame in frames for encoded in sound.encode(frame)]

    def close(self) -> None:
        with self._container:
            if self._video:
                self._container.mux(self._video.encode())
                self._write_sound()
            if self._sound and not self._is_copying:
                self._container.mux(self._sound.encode())
