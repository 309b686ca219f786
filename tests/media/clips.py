"""Videos made with PyAV alone, apart from the code under test."""

from fractions import Fraction

import av
import numpy as np

RATE = 30


def numbered_frames(count, size=(48, 64)):
    """Noise, which gives each frame some bulk, under a band that has its index in binary."""
    frames = np.random.default_rng(0).integers(0, 256, (count, *size, 1), np.uint8).repeat(3, -1)
    bits = np.unpackbits(np.arange(count, dtype=np.uint8)[:, None], axis=1)
    frames[:, :16, :64] = 255 * bits.repeat(8, 1)[:, None, :, None]
    return frames


def number_of(pixels):
    return int(np.packbits(pixels[4, 4:64:8, 1] > 128)[0])


def write_clip(
    path,
    frames,
    times=None,
    *,
    codec="libx264",
    pixel_format="yuv420p",
    sound=None,
    sound_seconds=0,
    matrix=None,
    options=None,
    preset="veryfast",
):
    """The sound is silent but for a beep at 0.5 seconds. "ultrafast" makes no B-frames."""
    tick = Fraction(1, RATE)
    with av.open(str(path), "w", options=options) as clip:
        video = clip.add_stream(
            codec, RATE, {"preset": preset, "g": "30"} if codec == "libx264" else {}
        )
        video.cctx.height, video.cctx.width = frames[0].shape[:2]
        video.cctx.pix_fmt = pixel_format
        if matrix:
            a, b, c, d = (round(value * 2**16) for value in matrix)
            video.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 2**30])
        packets = []
        if sound:
            audio = clip.add_stream(sound, 48_000, layout="mono")
            clock = np.arange(int(48_000 * sound_seconds)) / 48_000
            wave = np.sin(3000 * clock) * (abs(clock - 0.55) < 0.05) / 2
            for start in range(0, len(wave), 960):
                part = wave[None, start : start + 960].astype(np.float32)
                frame = av.AudioFrame.from_ndarray(part, "flt", "mono")
                frame.sample_rate, frame.pts, frame.time_base = 48_000, start, Fraction(1, 48_000)
                packets += audio.encode(frame)
            packets += audio.encode()
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "bgr24")
            frame.pts = index if times is None else round(times[index] * RATE)
            frame.time_base = tick
            packets += video.encode(frame)
        packets += video.encode()
        clip.mux(sorted(packets, key=lambda packet: packet.dts * float(packet.time_base)))
    return path


def beep_time(path):
    """In seconds from the first frame of the video."""
    with av.open(str(path)) as clip:
        first = next(clip.decode(video=0)).time
    with av.open(str(path)) as clip:
        for frame in clip.decode(audio=0):
            levels = frame.to_ndarray()[0]
            loud = np.abs(levels) > (0.2 if levels.dtype.kind == "f" else 6000)
            if loud.any():
                return frame.time + loud.argmax() / frame.sample_rate - first
    return None
