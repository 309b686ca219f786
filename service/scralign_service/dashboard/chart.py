"""The Plotly figure of frame rates."""

import html
from collections import Counter
from collections.abc import Sequence
from typing import Any

from scralign_service.telemetry.schemas import Group

# More bars than these cannot be told apart; the table under the chart has every group.
MAX_VERSIONS = 6
MAX_DEVICE_TYPES = 12

_COLOURS = ("#2f6fde", "#e8890c", "#1a9e77", "#b455c9", "#d9485f", "#7c8798")
_BAR_PIXELS = 26
_LABEL_PIXELS = 40
_MARGIN = {"l": 8, "r": 8, "t": 40, "b": 48}


def fps_figure(groups: Sequence[Group]) -> dict[str, Any]:
    """Bars for the newest versions, in one row for each of the busiest device types."""
    versions = sorted({group.version for group in groups}, reverse=True)[:MAX_VERSIONS]
    frames: Counter[str] = Counter()
    for group in groups:
        if group.version in versions:
            frames[group.device_type] += group.frames
    device_types = [device_type for device_type, _ in frames.most_common(MAX_DEVICE_TYPES)]
    shown = [group for group in groups if group.device_type in device_types]
    return {
        "data": [
            _bars(version, colour, shown, device_types)
            for version, colour in zip(versions, _COLOURS, strict=False)
        ],
        "layout": _layout(device_types, bars_in_row=len(versions)),
    }


def _bars(
    version: int, colour: str, groups: Sequence[Group], device_types: list[str]
) -> dict[str, Any]:
    of_version = [group for group in groups if group.version == version]
    return {
        "type": "bar",
        "orientation": "h",
        "name": f"version {version}",
        "x": [group.fps for group in of_version],
        "y": [device_types.index(group.device_type) for group in of_version],
        "marker": {"color": colour},
        "texttemplate": "%{x:,.0f}",
        "hovertemplate": "%{x:,.0f} FPS",
    }


def _layout(device_types: list[str], bars_in_row: int) -> dict[str, Any]:
    row_pixels = _LABEL_PIXELS + bars_in_row * _BAR_PIXELS
    gap = _LABEL_PIXELS / row_pixels
    # Names go above their bars, as an axis of long names would leave no room on a phone.
    labels = [
        {
            "text": html.escape(device_type, quote=False),  # Plotly reads tags in its texts
            "xref": "paper",
            "x": 0,
            "xanchor": "left",
            "y": row - (1 - gap) / 2,
            "yanchor": "bottom",
            "showarrow": False,
        }
        for row, device_type in enumerate(device_types)
    ]
    return {
        "height": len(device_types) * row_pixels + _MARGIN["t"] + _MARGIN["b"],
        "margin": _MARGIN,
        "bargap": gap,
        "bargroupgap": 0.1,
        "annotations": labels,
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": {
            "title": {"text": "frames a second"},
            "gridcolor": "rgba(128, 128, 128, 0.2)",
            "zeroline": False,
            "fixedrange": True,
        },
        "yaxis": {
            "visible": False,
            "range": [len(device_types) - 0.5 - gap / 4, -0.5 - gap / 4],
            "fixedrange": True,
        },
        "paper_bgcolor": "rgba(0, 0, 0, 0)",
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
    }
