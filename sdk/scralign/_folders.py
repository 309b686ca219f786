"""Which files a folder holds."""

from collections.abc import Iterator
from pathlib import Path

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_hidden(name: str) -> bool:
    """What file managers and archivers leave behind."""
    return name.startswith(".") or name == "__MACOSX"


def files_under(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """At any depth, sorted. Links are followed, unless they lead back up."""
    target = folder.resolve()
    if target in ancestors:
        return
    for entry in sorted(folder.iterdir()):
        if is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from files_under(entry, (*ancestors, target))
        else:
            yield entry
