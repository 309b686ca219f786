"""A data set's files. Names in annotations are looked up in listings, never opened as paths."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from scralign._folders import is_hidden
from scralign_service.learning.data.limits import MAX_FILES, MAX_FOLDER_DEPTH, MAX_TEXT_BYTES
from scralign_service.learning.errors import DataError


def fold(name: str) -> str:
    """The same for names that differ only in letter case or in how macOS stores accents."""
    return unicodedata.normalize("NFC", name).casefold()


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def name(self, path: Path) -> str:
        """The path as messages give it."""
        return path.relative_to(self.root).as_posix()

    def files(self) -> list[Path]:
        """Every file at any depth, sorted."""
        files = []
        for file in self._walk(self.root, ()):
            files.append(file)
            if len(files) > MAX_FILES:
                raise DataError(f"the data set holds more than the limit of {MAX_FILES:,} files")
        return sorted(files)

    def entries(self, directory: Path, *names: str) -> list[Path]:
        """The directory's entries that have one of these names, in any letter case."""
        listing = self._listing(directory)
        return [entry for name in names for entry in listing.get(fold(name), [])]

    def find(self, directory: Path, written: str) -> Path | None:
        """The file that an annotation in `directory` refers to, if it is in the data set."""
        path = PureWindowsPath(written)  # takes both kinds of slash
        # An absolute path belongs to the annotator's machine: only its last part means anything.
        parts = (path.name,) if path.anchor else path.parts
        found = directory
        for part in parts:
            if part == ".." and found != self.root:
                found = found.parent
                continue
            matches = self.entries(found, part) if found.is_dir() else []
            matches = [match for match in matches if match.name == part] or matches
            if len(matches) != 1:
                return None
            found = matches[0]
        return found if found.is_file() else None

    def read_text(self, file: Path, limit: int = MAX_TEXT_BYTES) -> str:
        name = self.name(file)
        if not file.is_file():
            raise DataError(f"{name}: is a broken link, or is not a regular file")
        if file.stat().st_size > limit:
            raise DataError(f"{name}: is larger than the limit of {limit:,} bytes")
        try:
            return file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise DataError(f"{name}: is not UTF-8 text; save it as UTF-8") from error
        except OSError as error:
            raise DataError(f"{name}: cannot be read: {error.strerror}") from error

    def _walk(self, directory: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
        target = directory.resolve()
        if target in ancestors:  # a link back up
            return
        if len(ancestors) > MAX_FOLDER_DEPTH:
            raise DataError(f"{self.name(directory)}: is over {MAX_FOLDER_DEPTH} folders deep")
        for entries in self._listing(directory).values():
            for entry in entries:
                if entry.is_dir():
                    yield from self._walk(entry, (*ancestors, target))
                else:
                    yield entry

    def _listing(self, directory: Path) -> dict[str, list[Path]]:
        if directory not in self._listings:
            try:
                entries = sorted(directory.iterdir())
            except OSError as error:
                message = f"{self.name(directory)}: cannot be listed: {error.strerror}"
                raise DataError(message) from error
            listing = defaultdict(list)
            for entry in entries:
                if not is_hidden(entry.name):
                    listing[fold(entry.name)].append(entry)
            self._listings[directory] = listing
        return self._listings[directory]
