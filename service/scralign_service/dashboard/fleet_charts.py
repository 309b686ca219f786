"""Figures over time."""

from collections.abc import Sequence
from typing import Any

from scralign_service.dashboard.charts import Figure, Key, figure, line, log_axis, rule
from scralign_service.dashboard.formats import duration
from scralign_service.telemetry.schemas import DeviceHistory, Line, Timeline
from scralign_service.telemetry.windows import DAY

TARGET_FPS = (30, 60, 120, 240)
PERCENTILES = ("p50", "p95", "p99")


def line_keys(timeline: Timeline) -> list[Key]:
    """Colours go by name and not by rank, so that they seldom change as the page refreshes."""
    order = sorted({(_name(each), each.optimised) for each in timeline.lines})

    def colour(each: Line) -> int:
        if each.version and not each.device_type and each.optimised:
            return each.version - 1  # as in every other chart of versions
        return order.index((_name(each), each.optimised))

    return [
        Key(_name(each), colour(each), each.simulated, each.optimised) for each in timeline.lines
    ]


def _name(each: Line) -> str:
    parts = [each.device_type, each.version and f"v{each.version}"]
    return " · ".join(part for part in parts if part) or "All devices"


def timeline_figures(timeline: Timeline) -> dict[str, Figure]:
    x = _time_axis(timeline)
    times = {name: _traces(timeline, f"{name}_us") for name in PERCENTILES}
    all_times = [trace for traces in times.values() for trace in traces]
    return {
        "fps": _fps_figure(_traces(timeline, "fps"), x),
        "delivered": _fps_figure(_traces(timeline, "delivered_fps"), x),
        **{name: _time_figure(traces, x, scale_of=all_times) for name, traces in times.items()},
    }


def devices_figure(timeline: Timeline, *, shares: bool = False) -> Figure:
    bars = [
        {
            "type": "bar",
            **{part: trace[part] for part in ("name", "x", "y")},
            "marker": {
                "color": key.colour_name,
                "pattern": {"shape": "/" * key.simulated, "solidity": 0.6},
            },
        }
        for key, trace in zip(line_keys(timeline), _traces(timeline, "devices"), strict=True)
    ]
    most = max(_values(bars), default=0)
    y = {"ticksuffix": "%", "hoverformat": ".1f"} if shares else {"tickformat": ",d"}
    return figure(
        sorted(bars, key=lambda bar: bar["name"]),
        _time_axis(timeline),
        y | ({"dtick": 1} if most < 5 and not shares else {}),
        barmode="stack",
        barnorm="percent" if shares else "",
        bargap=0.15,
        hovermode="x unified",
    )


def device_figures(device: DeviceHistory) -> dict[str, Any]:
    times = [period.time.timestamp() * 1000 for period in device.spells]
    margin = max(3_600_000, (times[-1] - times[0]) / 30)
    x = _date_axis(times[0] - margin, times[-1] + margin)
    versions = [f"v{period.version}" for period in device.spells]

    def traces(fields: dict[str, str]) -> tuple[list[Key], list[dict[str, Any]]]:
        keys = [Key(name, colour, device.simulated) for colour, name in enumerate(fields)]
        columns = ([getattr(each, field) for each in device.spells] for field in fields.values())
        pairs = zip(keys, columns, strict=True)
        return keys, [line(key, times, values, text=versions) for key, values in pairs]

    fps_keys, rates = traces({"Computable": "fps", "Delivered": "delivered_fps"})
    time_keys, durations = traces({name: f"{name}_us" for name in PERCENTILES})
    return {
        "fps": _fps_figure(rates, x),
        "fps_keys": fps_keys,
        "times": _time_figure(durations, x, scale_of=durations),
        "time_keys": time_keys,
    }


def _slots(timeline: Timeline) -> range:
    start, end = int(timeline.start.timestamp()), int(timeline.end.timestamp())
    return range(start, end + 1, timeline.slot_seconds)


def _time_axis(timeline: Timeline) -> dict[str, Any]:
    slots = _slots(timeline)
    return _date_axis(1000 * (slots[0] - 0.6 * slots.step), 1000 * (slots[-1] + 0.6 * slots.step))


def _date_axis(first_ms: float, last_ms: float) -> dict[str, Any]:
    """Plotly shows milliseconds in the browser's time zone."""
    return {
        "type": "date",
        "range": [first_ms, last_ms],
        "showgrid": False,
        "tickangle": 0,
        "tickformatstops": [
            {"dtickrange": [None, 1000 * DAY - 1], "value": "%H:%M"},
            {"dtickrange": [1000 * DAY, None], "value": "%-d %b"},
        ],
        "unifiedhovertitle": {"text": "%{x|%-d %b, %H:%M}"},
    }


def _traces(timeline: Timeline, field: str) -> list[dict[str, Any]]:
    """Slots without frames stay empty, and break the line."""
    slots = _slots(timeline)
    times = [1000 * slot for slot in slots]
    traces = []
    for key, each in zip(line_keys(timeline), timeline.lines, strict=True):
        values = {point.time.timestamp(): getattr(point, field) for point in each.points}
        column = [value and round(value, 2) for value in map(values.get, slots)]
        traces.append(line(key, times, column))
    return traces


def _values(traces: Sequence[dict[str, Any]]) -> list[float]:
    return [value for trace in traces for value in trace["y"] if value]


def _fps_figure(traces: Sequence[dict[str, Any]], x: dict[str, Any]) -> Figure:
    y = log_axis([*_values(traces), *TARGET_FPS], hoverformat=",.1f")
    rules = [rule(fps, f"{fps} FPS") for fps in TARGET_FPS]
    return figure(traces, x, y, shapes=rules, hovermode="x unified")


def _time_figure(
    traces: Sequence[dict[str, Any]], x: dict[str, Any], scale_of: Sequence[dict[str, Any]]
) -> Figure:
    """A frame rate's budget is drawn where frames come near it."""
    values = _values(scale_of)
    budgets = {fps: 1e6 / fps for fps in TARGET_FPS if 1e6 / fps < 3 * max(values, default=0)}
    y = log_axis([*values, *budgets.values()])
    y["ticktext"] = [_without_zeros(duration(tick)) for tick in y["tickvals"]]
    hovering = [trace | {"hovertemplate": "%{y:,.0f} µs"} for trace in traces]
    rules = [rule(budget, f"{fps} FPS") for fps, budget in budgets.items()]
    return figure(hovering, x, y, shapes=rules, hovermode="x unified")


def _without_zeros(text: str) -> str:
    amount, unit = text.split()
    return f"{float(amount):g} {unit}"
