"""What the learning commands print about data sets and errors."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scralign._wording import counted, printable
from scralign_service.learning.data import Dataset, DatasetReport, Problem
from scralign_service.learning.errors import DataError

_MAX_LINES_OF_A_KIND = 10


def describe_contents(dataset: Dataset, noun: str = "shape") -> str:
    unused = len(dataset.unannotated)
    images = f"; {counted(unused, 'image')} with no usable annotation" if unused else ""
    return f"{counted(len(dataset.samples), noun)} of {dataset.point_count} points{images}"


def tell_problems(dataset: Dataset, strict: bool, noun: str = "shape") -> None:
    """On standard error. With `strict`, an error or a warning then ends the command."""
    telling = [problem for problem in dataset.problems if problem.kind != "missing_points"]
    for line in _first_of_each_kind(telling, "`scralign dataset check --json`"):
        print(line, file=sys.stderr)
    if dataset.skipped_faces:
        print(f"Left out {counted(dataset.skipped_faces, noun)}", file=sys.stderr)
    if strict and (count := sum(problem.severity != "note" for problem in dataset.problems)):
        raise DataError(f"the data has {counted(count, 'problem')}, and --strict allows none")


def print_report(report: DatasetReport, sheet: Path | None) -> None:
    for problem in report.problems:
        print(f"{problem.severity}: {problem}")
    for line in _first_of_each_kind(report.notes, "--json"):
        print(line)
    points = f" of {report.points} points" if report.points else ""
    parts = ", ".join(f"{part} {faces:,}" for part, faces in report.parts.items())
    names = enumerate(report.point_names or ())
    facts = {
        "Format": ", ".join(report.formats) or "no usable annotations found",
        "Images": f"{report.images:,} ({report.unannotated_images:,} not used)",
        "Shapes": f"{report.faces:,}{points}; {report.skipped_faces:,} left out",
        "Points": ", ".join(f"{number} {name}" for number, name in names),
        "Missing": report.missing_points and counted(report.missing_points, "point"),
        "Groups": report.groups and f"{report.groups:,} photos or videos",
        "Parts": parts,
        "Problems": f"{counted(report.errors, 'error')}, {counted(report.warnings, 'warning')}",
        "Sheet": sheet and printable(str(sheet)),
    }
    for name, fact in facts.items():
        if fact:
            print(f"{name:9} {fact}")


def describe_errors(summary: dict[str, Any], noun: str) -> str:
    return (
        "{0}, NME {nme:.2f}%, {failure_rate:.1%} above {failure_threshold:g}%,"
        " AUC {auc:.3f}, {align_us:.0f} us each"
    ).format(counted(summary["faces"], noun), **summary)


def _first_of_each_kind(problems: Sequence[Problem], full_list: str) -> Iterator[str]:
    seen: Counter[tuple[str, str]] = Counter()
    for problem in problems:
        seen[problem.severity, problem.kind] += 1
        if seen[problem.severity, problem.kind] <= _MAX_LINES_OF_A_KIND:
            yield f"{problem.severity}: {problem}"
    for (severity, kind), count in seen.items():
        if (more := count - _MAX_LINES_OF_A_KIND) > 0:
            yield f"{severity}: {more:,} more of the kind {kind}; {full_list} names them"
