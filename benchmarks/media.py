"""The CPU time of `scralign track` and `scralign align`, over that of decoding the same files.

Each is a whole process. "Start-up" is that process on one frame or one small photo, and "each"
leaves it out. Rounds are interleaved, and the medians are given.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from PIL import ExifTags, Image
from skimage import data

from benchmarks.report import Target, print_table, print_targets
from scralign._media.video import VideoWriter

Row = tuple[str, float | None, tuple[float, ...]]  # an input, its target and its figures

SCRALIGN = Path(sys.executable).with_name("scralign")
DECODE_VIDEO = """
import av, sys
with av.open(sys.argv[1]) as clip:
    clip.streams.video[0].cctx.thread_type = "AUTO"
    for frame in clip.decode(video=0):
        pass
"""
DECODE_PHOTOS = """
import pathlib, sys
from PIL import Image
for file in pathlib.Path(sys.argv[1]).iterdir():
    with Image.open(file) as photo:
        photo.load()
"""


def cpu_seconds(command: list[object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    quiet = subprocess.DEVNULL
    subprocess.run(list(map(str, command)), stdout=quiet, stderr=quiet, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def scene(width: int, height: int) -> np.ndarray:
    """The portrait, with a face a fifth of the height, between two pictures of a cup."""
    portrait = np.asarray(Image.fromarray(data.astronaut()).resize((height, height)))
    margin = (width - height) // 2
    side = np.asarray(Image.fromarray(data.coffee()).resize((margin, height)))
    return np.hstack([side, portrait, side[:, ::-1]])


def write_clip(path: Path, width: int, height: int, seconds: int) -> Path:
    """H.264 from a swaying camera with sensor noise. Two seconds are encoded, and repeated."""
    picture = scene(width + 16, height + 16)[..., ::-1].astype(np.int16)
    rng = np.random.default_rng(0)
    with closing(VideoWriter(path, 30)) as writer:
        for angle in np.linspace(0, 2 * np.pi, 60 if seconds else 1, endpoint=False):
            x, y = round(8 + 8 * np.sin(angle)), round(8 + 8 * np.cos(angle))
            noise = rng.integers(-4, 5, (height, width, 1), np.int16)
            frame = picture[y : y + height, x : x + width] + noise
            writer.write(frame.clip(0, 255).astype(np.uint8))
    return _repeated(path, seconds // 2) if seconds else path


def _repeated(path: Path, times: int) -> Path:
    longer = path.with_stem(f"{path.stem}-long")
    with av.open(str(longer), "w") as output:
        for turn in range(times):
            with av.open(str(path)) as clip:
                source = clip.streams.video[0]
                if not turn:
                    stream = output.add_stream_from_template(source)
                shift = round(2 * turn / source.time_base)
                for packet in clip.demux(source):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        output.mux(packet)
    return longer


def write_photos(folder: Path, picture: np.ndarray, count: int, orientation: int = 1) -> Path:
    noise = np.random.default_rng(0).integers(-6, 7, (*picture.shape[:2], 1), np.int16)
    pixels = (picture + noise).clip(0, 255).astype(np.uint8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    folder.mkdir()
    stored = np.rot90(pixels) if orientation == 6 else pixels
    Image.fromarray(stored).save(folder / "0.jpg", quality=92, exif=exif)
    for number in range(1, count):
        os.link(folder / "0.jpg", folder / f"{number}.jpg")
    return folder


def compare(
    command: list[object], files: Path, tiny: Path, count: int, rounds: int
) -> tuple[float, ...]:
    """Our start-up and the decoder's; our ms for each and the decoder's; and the two ratios."""
    decode = [sys.executable, "-c", DECODE_VIDEO if command[0] == "track" else DECODE_PHOTOS]
    commands: list[list[object]] = [
        each for path in (files, tiny) for each in ([SCRALIGN, *command, path], [*decode, path])
    ]
    seconds = [[cpu_seconds(each) for each in commands] for _ in range(rounds)]
    ours, decoding, our_start, decoder_start = (1e3 * np.median(seconds, axis=0)).tolist()
    each, each_decoded = (ours - our_start) / count, (decoding - decoder_start) / count
    return our_start, decoder_start, each, each_decoded, each / each_decoded, ours / decoding


def _videos(folder: Path, rounds: int) -> Iterator[Row]:
    tiny = write_clip(folder / "tiny.mp4", 320, 240, 0)
    for width, height, seconds in ((320, 240, 120), (640, 480, 40), (1920, 1080, 10)):
        clip = write_clip(folder / f"{height}.mp4", width, height, seconds)
        rate = 8e-6 * clip.stat().st_size / seconds
        name = f"{seconds} s of {width}x{height}, {rate:.1f} Mbit/s"
        yield name, 1.2, compare(["track"], clip, tiny, 30 * seconds, rounds)


def _photos(folder: Path, rounds: int) -> Iterator[Row]:
    tiny = write_photos(folder / "tiny", scene(160, 120), 1)
    for orientation, note in ((1, ""), (6, ", turned by EXIF")):
        photos = write_photos(folder / str(orientation), scene(4000, 3000), 10, orientation)
        name = f"10 JPEGs of 12 MP, {(photos / '0.jpg').stat().st_size / 1e6:.1f} MB{note}"
        yield name, 1.3, compare(["align", "--json"], photos, tiny, 10, rounds)


def _groups(folder: Path, rounds: int) -> Iterator[Row]:
    portrait = np.asarray(Image.fromarray(data.astronaut()).resize((480, 540)))
    tiny = write_photos(folder / "tiny", scene(160, 120), 1)
    photos = write_photos(folder / "groups", np.tile(portrait, (4, 8, 1)), 5)
    for option, name in (("--output", "labels.csv"), ("--crops", "crops"), ("--draw", "drawn")):
        command: list[object] = ["align", option, folder / name, "--force"]
        yield (
            f"5 JPEGs of 32 faces in 4K, {option}",
            None,
            compare(command, photos, tiny, 5, rounds),
        )


def main() -> None:
    parts = {"videos": _videos, "photos": _photos, "groups": _groups}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows: list[Row] = []
    for part in options.only:
        with tempfile.TemporaryDirectory() as folder:
            rows += parts[part](Path(folder), options.rounds)
    print_table(
        "CPU ms",
        ("input", "start-up", "decoder's", "each", "decoder's", "ratio", "with start-up"),
        [(name, *figures) for name, _, figures in rows],
    )
    print_targets([Target(name, each[4], "at most", bound) for name, bound, each in rows if bound])


if __name__ == "__main__":
    main()
