"""The samples' files and folders."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from examples.samples import scenes
from examples.samples.fish import write_fish
from examples.samples.portrait import photo
from scralign._aligner import BUNDLED_MODEL
from scralign._media.images import write_image
from scralign._media.video import VideoWriter
from scralign_service.learning.data import write_synthetic_faces


def _write_clip(path: Path) -> None:
    video = VideoWriter(path, scenes.FPS)
    for frame in scenes.clip():
        video.write(frame)
    video.close()


def _write_burst(folder: Path) -> None:
    folder.mkdir()
    for number, looks in enumerate(scenes.SHOTS, 1):
        write_image(folder / f"shot-{number}.jpg", scenes.group_photo(looks))


SAMPLES: dict[str, Callable[[Path], object]] = {
    "photo.jpg": lambda path: write_image(path, photo()),
    "face.scrm": lambda path: shutil.copy(BUNDLED_MODEL, path),
    "clip.mp4": _write_clip,
    "burst": _write_burst,
    "fish": partial(write_fish, count=10, seed=0, labelled=True),
    "test-fish": partial(write_fish, count=10, seed=1, labelled=True),
    "new-fish": partial(write_fish, count=3, seed=2, labelled=False),
    "corrected": partial(write_synthetic_faces, count=40, seed=0),
    "held-out": partial(write_synthetic_faces, count=20, seed=1),
}


def write_samples(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, write in SAMPLES.items():
        if not (folder / name).exists():
            write(folder / name)
