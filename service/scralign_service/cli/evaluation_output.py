"""What `scralign evaluate` prints without --json."""

from collections.abc import Callable, Iterator
from typing import Any

from scralign._wording import counted, listed, plural, printable
from scralign_service.cli.learning_output import describe_errors

Row = dict[str, Any]

_WORST_ROWS = 5
_WHOLE_ROWS = 20  # a table of points or groups up to this long is never cut


def describe_evaluation(report: dict[str, Any], noun: str, every_row: bool) -> str:
    return "\n".join([*_summary(report, noun), *_tables(report, noun, every_row)])


def _summary(report: dict[str, Any], noun: str) -> Iterator[str]:
    yield describe_errors(report, noun)
    for part, row in report["parts"].items():
        change = f", change {_change(row)}" if "nme_change" in row else ""
        yield f"  {part}: {counted(row['faces'], noun)}, NME {row['nme']:.2f}%{change}"
    if left_out := len(report["faces_without_points"]):
        yield f"Left out {counted(left_out, noun)} with none of the model's points"
    if comparison := report.get("comparison"):
        yield f"Against {comparison['baseline']}: {describe_errors(report['baseline'], noun)}"
        better, worse = counted(comparison["faces_better"], noun), comparison["faces_worse"]
        yield f"Change in NME: {_change(comparison)}; {better} better, {worse:,} worse"
        yield _conclusion(comparison["nme_change_interval"])


def _conclusion(interval: list[float] | None) -> str:
    if interval is None:
        return "One photo or video gives no confidence interval; add others"
    if interval[0] <= 0 <= interval[1]:
        return "The 95% confidence interval includes 0, so this data does not tell them apart"
    return f"The model is {'better' if interval[1] < 0 else 'worse'}, with 95% confidence"


def _tables(report: dict[str, Any], noun: str, every_row: bool) -> Iterator[str]:
    tables: list[tuple[str, list[Row], Callable[[Row], str], int]] = [
        ("Groups of points", report["groups"], _group_name, _WHOLE_ROWS),
        ("Points", report["points"], _point_name, _WHOLE_ROWS),
        ("Videos and groups of images", report["image_groups"], lambda row: row["name"], 0),
        ("Images", report["images"], _image_name, 0),
    ]
    for title, rows, name, most in tables:
        if every_row or len(rows) <= max(most, _WORST_ROWS):
            yield from _table(title, rows, name, noun)
            continue
        yield from _table(f"{title}: worst of {len(rows):,}", _highest(rows, "nme"), name, noun)
        worsened = [row for row in rows if (row.get("nme_change") or 0) > 0]
        yield from _table(f"{title}: most worsened", _highest(worsened, "nme_change"), name, noun)


def _highest(rows: list[Row], key: str) -> list[Row]:
    known = [row for row in rows if row[key] is not None]
    return sorted(known, key=lambda row: -row[key])[:_WORST_ROWS]


def _table(title: str, rows: list[Row], name: Callable[[Row], str], noun: str) -> Iterator[str]:
    if not rows:
        return
    has_intervals = any(row.get("nme_change_interval") for row in rows)
    change = "Change" * ("nme_change" in rows[0]) + " (95% interval)" * has_intervals
    lines = [(title, plural(noun).capitalize(), "NME", change)]
    for row in rows:
        nme = "-" if row["nme"] is None else f"{row['nme']:.2f}%"
        lines.append((f"  {printable(name(row))}", f"{row['faces']:,}", nme, _change(row)))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    yield ""
    for label, count, nme, change in lines:
        yield f"{label:{widths[0]}}  {count:>{widths[1]}}  {nme:>{widths[2]}}  {change}".rstrip()


def _change(row: Row) -> str:
    if row.get("nme_change") is None:
        return ""
    interval = row["nme_change_interval"]
    bounds = " ({:+.2f} to {:+.2f})".format(*interval) if interval else ""
    return f"{row['nme_change']:+.2f}{bounds}"


def _group_name(row: Row) -> str:
    points = row["points"]
    is_run = len(points) > 2 and points == list(range(points[0], points[-1] + 1))
    return f"{row['name']} ({f'{points[0]}-{points[-1]}' if is_run else listed(points)})"


def _point_name(row: Row) -> str:
    own = "" if row["model_point"] == row["point"] else f"(the model's {row['model_point']})"
    return " ".join(filter(None, (str(row["point"]), row["name"], own)))


def _image_name(row: Row) -> str:
    return str(row["image"]) + ("" if row["frame"] is None else f", frame {row['frame']}")
