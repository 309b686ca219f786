"""An input is never replaced, and any other file only with --force."""

import os
from collections.abc import Iterable
from pathlib import Path

from scralign._errors import InputError


class Outputs:
    def __init__(self, inputs: Iterable[Path | int | None], force: bool) -> None:
        """An input is a path or a file descriptor."""
        self._inputs = {_identity(each) for each in inputs if each is not None} - {None}
        self._force = force
        self._claimed: set[str] = set()

    def refuse_input(self, path: Path, option: str) -> None:
        if _identity(path) in self._inputs:
            raise InputError(f"{option} would overwrite the input {path}")

    def claim(self, path: Path, option: str) -> Path:
        self.refuse_input(path, option)
        if (place := os.path.realpath(path)) in self._claimed:
            raise InputError(f"{option} would overwrite {path}, which is another of the outputs")
        if path.is_dir():
            raise InputError(f"{path}: is a folder, and {option} needs a file's name")
        if path.is_file() and not self._force:
            raise InputError(f"{path}: exists; choose another name, or add --force")
        self._claimed.add(place)
        return path


def remove_old(path: Path) -> Path:
    """Writing into the old file would also change every other link to it."""
    if path.is_file():
        path.unlink()
    return path


def _identity(file: Path | int) -> tuple[int, int] | None:
    """The same through hard links, symbolic links and other letter case."""
    try:
        status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    except OSError:
        return None
    return status.st_dev, status.st_ino
