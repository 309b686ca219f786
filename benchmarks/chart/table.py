"""The chart's points, kept so that the picture can be drawn without the peers or the data."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

TABLE = Path(__file__).with_name("points.csv")


class Point(NamedTuple):
    name: str
    family: str
    microseconds: float
    common: float
    """The mapped NME, as is `hard`."""
    hard: float


def write_points(points: Iterable[Point]) -> None:
    with TABLE.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(Point._fields)
        writer.writerows([*point[:2], *(f"{each:.2f}" for each in point[2:])] for point in points)


def read_points() -> list[Point]:
    _, *rows = csv.reader(TABLE.read_text().splitlines())
    return [Point(name, family, *map(float, figures)) for name, family, *figures in rows]
