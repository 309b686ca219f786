"""Results as Markdown tables, ready for the docs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Cell = str | int | float | None


@dataclass(frozen=True)
class Target:
    name: str
    measured: float
    side: Literal["at most", "at least", "under"]
    bound: float

    @property
    def met(self) -> bool:
        return {
            "at most": self.measured <= self.bound,
            "at least": self.measured >= self.bound,
            "under": self.measured < self.bound,
        }[self.side]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    cells = [list(header), *([_format(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)


def print_targets(targets: Sequence[Target]) -> None:
    rows = [
        (each.name, f"{each.side} {each.bound:.4g}", f"{each.measured:.4g}", _verdict(each))
        for each in targets
    ]
    if rows:
        print_table("Targets", ("", "target", "measured", ""), rows)


def _verdict(target: Target) -> str:
    return "met" if target.met else "MISSED"


def _format(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.2f}"
    return "-" if cell is None else str(cell)
