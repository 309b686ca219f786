"""What is wrong with a data set, or left out of it, and where."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from scralign._errors import InputError
from scralign._labels.limits import MAX_FILES
from scralign._wording import printable

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_Face = TypeVar("_Face")


class Place(NamedTuple):
    file: str
    line: int | None = None
    item: str = ""
    """Which record, in a format where one line may hold them all."""

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else ""
        return ", ".join(filter(None, (self.file, line, self.item)))

    def at(self, line: int | None, item: str = "") -> "Place":
        return Place(self.file, line, item)


@dataclass(frozen=True, slots=True)
class Problem:
    severity: Severity
    """An error made something unusable; a warning needs a look; a note needs nothing."""
    kind: str
    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{Place(self.file, self.line)}: {self.message}"


class FaultError(InputError):
    """Makes one face or one file unusable. A plain InputError ends the reading."""

    def __init__(self, place: Place, message: str, kind: str = "malformed") -> None:
        super().__init__(f"{place}: {message}")
        self.place, self.message, self.kind = place, message, kind


class Findings:
    def __init__(self) -> None:
        self._problems: list[Problem] = []
        self.skipped_faces = 0

    def __len__(self) -> int:
        return len(self._problems)

    def add(
        self, severity: Severity, kind: str, place: Place, message: str, faces: int = 0
    ) -> None:
        """`faces` is how many are left out because of it."""
        message = printable(f"{place.item}: {message}" if place.item else message)
        self._problems.append(Problem(severity, kind, place.file, place.line, message))
        self.skipped_faces += faces
        if len(self._problems) > 2 * MAX_FILES:
            raise InputError(
                f"the data set has over {2 * MAX_FILES:,} problems: {self.sorted()[0]}"
            )

    @contextmanager
    def catching(self, faces: int = 1) -> Iterator[None]:
        try:
            yield
        except FaultError as fault:
            self.add("error", fault.kind, fault.place, fault.message, faces)

    def keep_valid(self, faces: Iterable[_Face], step: Callable[[_Face], None]) -> list[_Face]:
        """The faces on which the step finds no fault."""
        kept = []
        for face in faces:
            with self.catching():
                step(face)
                kept.append(face)
        return kept

    def sorted(self) -> tuple[Problem, ...]:
        def order(problem: Problem) -> tuple[int, str, int]:
            return SEVERITIES.index(problem.severity), problem.file, problem.line or 0

        return tuple(sorted(self._problems, key=order))


def quote(text: str) -> str:
    return repr(text if len(text) <= 120 else f"{text[:60]}...{text[-60:]}")
