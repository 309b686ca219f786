"""One text file of a data set, as the readers see it."""

import codecs
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from scralign._errors import InputError
from scralign._labels.folder import Folder
from scralign._labels.limits import MAX_LINE_LENGTH, MAX_LINES, MAX_TABLE_BYTES, MAX_TEXT_BYTES
from scralign._labels.problems import FaultError, Place


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """As Excel and tpsDig save text. A name that is guessed wrong is reported as absent."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("scralign.cp1252", _as_windows_1252)


class Source:
    """Every line ends in LF. Making one counts the file among those that the data set uses."""

    def __init__(self, folder: Folder, file: Path, limit: int = MAX_TABLE_BYTES) -> None:
        self.folder, self.file, self.findings = folder, file, folder.findings
        self.place, self._limit = folder.place(file), limit
        folder.used.add(file)
        with self._open(limit) as stream:
            self.head = stream.read(MAX_LINE_LENGTH)
        self._is_short = len(self.head) < MAX_LINE_LENGTH

    @cached_property
    def text(self) -> str:
        if self._is_short:
            return self.head
        with self._open(min(self._limit, MAX_TEXT_BYTES)) as stream:
            return stream.read()

    def lines(self) -> Iterator[tuple[int, str]]:
        """From the start, holding one at a time."""
        with io.StringIO(self.head) if self._is_short else self._open(self._limit) as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_LENGTH), ""), 1):
                if len(line) == MAX_LINE_LENGTH and not line.endswith("\n"):
                    message = f"is longer than the limit of {MAX_LINE_LENGTH:,} characters"
                    raise FaultError(self.place.at(number), message)
                if number > MAX_LINES:
                    raise InputError(f"{self.place}: has over the limit of {MAX_LINES:,} lines")
                yield number, line

    def content_lines(self) -> Iterator[tuple[Place, str]]:
        """Each line that is neither blank nor a comment, after the place where it stands."""
        for number, line in self.lines():
            if (line := line.strip()) and not line.startswith("#"):
                yield self.place.at(number), line

    def first_lines(self, count: int = 40) -> list[str]:
        return [line.strip() for line in self.head.split("\n", count)[:count] if line.strip()]

    def pass_over(self, cause: str) -> None:
        """The file holds no labels, through no fault."""
        self.findings.add("note", "other_file", self.place, cause)
        self.folder.used.discard(self.file)

    @contextmanager
    def _open(self, limit: int) -> Iterator[IO[str]]:
        try:
            if not self.file.is_file():
                raise FaultError(self.place, "is a broken link, or is not a regular file")
            if self.file.stat().st_size > limit:
                raise InputError(f"{self.place}: is larger than the limit of {limit:,} bytes")
            with self.file.open("rb") as binary:
                encoding = json.detect_encoding(binary.peek(4)[:4])  # UTF-8, 16 or 32
                with io.TextIOWrapper(binary, encoding, "scralign.cp1252") as stream:
                    yield stream
        except OSError as error:
            raise FaultError(self.place, f"cannot be read: {error.strerror}") from error
