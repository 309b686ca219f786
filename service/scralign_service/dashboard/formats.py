"""Figures as the pages write them."""

from datetime import datetime

from markupsafe import Markup

from scralign._wording import counted
from scralign_service.store.database import now
from scralign_service.telemetry.windows import DAY, HOUR, MINUTE

ABSENT = "\N{EN DASH}"
_SPACE = "\N{NO-BREAK SPACE}"


def whole(value: float | None) -> str:
    return ABSENT if value is None else f"{value:,.0f}"


def number(value: float | None) -> str:
    """Three significant digits, or all those before the point."""
    if value is None or abs(value) >= 99.95:
        return whole(value)
    return f"{value:.1f}" if abs(value) >= 9.995 else f"{value:.2f}"


def brief(value: float) -> str:
    for size, name in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if value >= size:
            return f"{number(value / size)}{name}"
    return whole(value)


def duration(microseconds: float | None) -> str:
    return _scaled(microseconds, ((1e6, "s"), (1e3, "ms"), (1, "µs")))


def file_size(size_bytes: float) -> str:
    return _scaled(size_bytes, ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")))


def percent(value: float | None) -> str:
    return ABSENT if value is None else f"{number(value)}%"


def share(value: float | None) -> str:
    """Of 1, as a whole percentage. Only nothing at all is 0%."""
    if value is None:
        return ABSENT
    return "<1%" if 0 < value < 0.01 else f"{value:.0%}"


def span(seconds: float) -> str:
    for size, name in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if seconds >= size:
            return counted(round(seconds / size), name)
    return counted(round(seconds), "second")


def ago(moment: datetime) -> Markup:
    seconds = (now() - moment).total_seconds()
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        moment.isoformat(timespec="seconds"),
        f"{moment:%Y-%m-%d %H:%M} UTC",
        f"{span(seconds)} ago" if seconds >= MINUTE else "just now",
    )


def failure(kind: str) -> str:
    return {
        "download": "the download was damaged",
        "load": "it did not load, or gave a wrong answer",
        "incompatible": "it has different points, or lacks the detector",
    }[kind]


def _scaled(value: float | None, units: tuple[tuple[float, str], ...]) -> str:
    if value is None:
        return ABSENT
    size, name = next((unit for unit in units if value >= unit[0]), units[-1])
    return f"{number(value / size)}{_SPACE}{name}"


FILTERS = {
    each.__name__: each
    for each in (
        whole,
        number,
        brief,
        duration,
        file_size,
        percent,
        share,
        counted,
        span,
        ago,
        failure,
    )
}
