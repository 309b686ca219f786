"""A data set's files. Names in annotations are looked up in its listing, never opened as paths."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path

from scralign._errors import InputError
from scralign._labels.limits import MAX_FILES
from scralign._labels.problems import Findings, Place
from scralign._media.folders import (
    VIDEO_SUFFIXES,
    ImageIndex,
    files_under,
    fold,
    image_folders_near,
)
from scralign._wording import printable

BOX_FILE = "boxes.csv"
_LICENCE_FILES = [stem + end for stem in ("LICENSE", "LICENCE") for end in ("", ".txt", ".md")]
_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:/")  # a drive's letter, or a URL


def path_parts(written: str) -> list[str]:
    """Of a path from any system."""
    return posixpath.normpath(written.replace("\\", "/")).split("/")


class Folder:
    def __init__(self, root: Path, findings: Findings) -> None:
        self.root, self.findings = root, findings
        self.used: set[Path] = set()
        """The files that have been read or named so far."""
        self.memo: dict[Path, object] = {}
        """For a reader to keep what it has learned of a directory."""
        self._by_suffix: dict[tuple[str, ...], defaultdict[Path, list[Path]]] = {}

    def name(self, path: Path) -> str:
        """The path as messages give it."""
        inside = str(path).removeprefix(f"{self.root}{os.sep}")  # relpath takes ten times as long
        name = os.path.relpath(path, self.root) if inside == str(path) else inside
        return printable(name.replace(os.sep, "/"))

    def place(self, path: Path) -> Place:
        return Place(self.name(path))

    @cached_property
    def files(self) -> list[Path]:
        """Every file at any depth, sorted."""
        return self._list(self.root)

    @cached_property
    def images(self) -> ImageIndex:
        return ImageIndex(self.files)

    def entries(self, directory: Path, *names: str) -> list[Path]:
        """The directory's files that have one of these names, in any letter case."""
        return [file for name in names for file in self._by_path.get(_key(directory / name), ())]

    def licences(self) -> list[Path]:
        return self.entries(self.root, *_LICENCE_FILES)

    def box_tables(self, files: Iterable[Path]) -> list[Path]:
        """Those beside these files, or above them."""
        parents = {file.parent for file in files}
        above = parents.union(*(parent.parents for parent in parents))
        inside = (path for path in above if self.may_look_in(path))
        return [table for path in sorted(inside) for table in self.entries(path, BOX_FILE)]

    def videos(self, directory: Path) -> list[Path]:
        return self.with_suffix(directory, VIDEO_SUFFIXES)

    def videos_named(self, name: str) -> list[Path]:
        """At any depth, with or without the extension."""
        return [each for each in self.all_videos if fold(name) in map(fold, (each.name, each.stem))]

    @cached_property
    def all_videos(self) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in VIDEO_SUFFIXES]

    def with_suffix(self, directory: Path, suffixes: tuple[str, ...]) -> list[Path]:
        if suffixes not in self._by_suffix:
            self._by_suffix[suffixes] = defaultdict(list)
            for file in self.files:
                if file.suffix.lower() in suffixes:
                    self._by_suffix[suffixes][file.parent].append(file)
        return self._by_suffix[suffixes].get(directory, [])

    def may_look_in(self, directory: Path) -> bool:
        return directory.is_relative_to(self.root)

    def find(self, directory: Path, written: str) -> Path | None:
        """The file at exactly this path from `directory`, if it is in the data set."""
        if _ABSOLUTE.match(written.replace("\\", "/")):
            return None
        parts = path_parts(written)
        matches = list(self._by_path.get(_key(directory.joinpath(*parts)), ()))
        if len(matches) > 1:
            matches = [match for match in matches if list(match.parts[-len(parts) :]) == parts]
        return matches[0] if len(matches) == 1 else None

    def _list(self, directory: Path) -> list[Path]:
        def report(error: OSError) -> None:
            place = self.place(Path(error.filename))
            self.findings.add("error", "unreadable", place, f"cannot be listed: {error.strerror}")

        try:
            files = list(islice(files_under(directory, report), MAX_FILES + 1))
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{self.root}{os.sep}")) from error
        if len(files) > MAX_FILES:
            raise InputError(f"the data set holds more than the limit of {MAX_FILES:,} files")
        return files

    @cached_property
    def _by_path(self) -> dict[str, tuple[Path, ...]]:
        by_path: dict[str, tuple[Path, ...]] = {}
        for file in self.files:
            key = _key(file)
            by_path[key] = (*by_path.get(key, ()), file)
        return by_path


class Surroundings(Folder):
    """Of an annotation file that the user named on their own machine, whose paths may lead out.

    The service never makes one: it reads an unpacked upload as a Folder.
    """

    def __init__(self, file: Path, findings: Findings) -> None:
        super().__init__(file.parent, findings)
        self._file = file

    @cached_property
    def files(self) -> list[Path]:
        nearby = image_folders_near(self._file)
        return [file for folder in (self.root, *nearby) for file in self._list(folder)]

    def entries(self, directory: Path, *names: str) -> list[Path]:
        wanted = set(map(fold, names))
        named = (file for file in directory.iterdir() if fold(file.name) in wanted)
        return sorted(filter(Path.is_file, named))

    def find(self, directory: Path, written: str) -> Path | None:
        # One leading slash at most: on Windows, two would reach out to another machine.
        path = Path(os.path.normpath(directory / re.sub(r"[\\/]+", "/", written)))
        return path if os.path.isfile(path) else super().find(directory, written)  # noqa: PTH113


def _key(path: Path) -> str:
    return fold(os.path.normpath(path))
