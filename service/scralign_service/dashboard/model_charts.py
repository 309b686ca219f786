"""Figures of versions and of their training."""

import html
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from scralign_service.dashboard.charts import COLOUR_COUNT, Figure, Key, figure, line, log_axis
from scralign_service.telemetry.schemas import Group

MAX_CURVE_POINTS = 1000
MAX_STEPS = 40
MAX_STEP_LENGTH = 60


def _thin(points: object) -> object:
    if isinstance(points, list) and len(points) > MAX_CURVE_POINTS:
        return points[:: math.ceil(len(points) / MAX_CURVE_POINTS)]
    return points


_THINNED = BeforeValidator(_thin)


class _Finite(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class ErrorCurve(_Finite):
    errors: Annotated[list[float], _THINNED]
    shares: Annotated[list[float], _THINNED]


class LossPoint(_Finite):
    step: Annotated[str, AfterValidator(lambda step: step[:MAX_STEP_LENGTH])]
    fraction: float
    training_loss: float
    validation_loss: float


class Scores(_Finite):
    """What the pages show of a version's report."""

    faces: int | None = None
    nme: float | None = None
    failure_rate: float | None = None
    auc: float | None = None
    align_us: float | None = Field(default=None, gt=1e-3, lt=1e12)
    training_seconds: float | None = None
    curve: ErrorCurve | None = None
    curves: Annotated[list[LossPoint], _THINNED] = []

    @classmethod
    def of(cls, report: Mapping[str, Any]) -> Self:
        """An uploaded file brings a report of its own, which may hold anything."""
        try:
            return cls.model_validate(report)
        except ValidationError:
            return cls()


def error_against_speed(
    scores: Mapping[int, Scores], groups: Sequence[Group]
) -> tuple[list[Key], Figure]:
    """One line through the versions for each of the commonest device types."""
    devices: Counter[tuple[str, bool]] = Counter()
    for group in groups:
        if group.version in scores and scores[group.version].nme is not None:
            devices[group.device_type, group.simulated] += group.devices
    kinds = sorted(kind for kind, _ in devices.most_common(COLOUR_COUNT // 2))
    times = {
        Key(kind[0], colour, kind[1]): {
            group.version: group.p50_us
            for group in groups
            if (group.device_type, group.simulated) == kind
        }
        for colour, kind in enumerate(kinds)
    }
    trained = {number: each.align_us for number, each in scores.items() if each.align_us}
    times[Key("The training machine, one face", COLOUR_COUNT - 1)] = trained
    traces = {key: trace for key in times if (trace := _versions_trace(key, times[key], scores))}
    x = log_axis(
        (time for trace in traces.values() for time in trace["x"]),
        title={"text": "median frame time, µs"},
    )
    y = {"title": {"text": "validation error"}, "ticksuffix": "%"}
    return list(traces), figure(traces.values(), x, y)


def _versions_trace(
    key: Key, times: Mapping[int, float], scores: Mapping[int, Scores]
) -> dict[str, Any] | None:
    numbers = [each for each in sorted(times) if each in scores and scores[each].nme is not None]
    if not numbers:
        return None
    trace = line(
        key,
        [times[number] for number in numbers],
        [scores[number].nme for number in numbers],
        mode="markers+text",
        text=[f"v{number}" for number in numbers],
        textposition=["top center" if number % 2 else "bottom center" for number in numbers],
        hovertemplate="%{text}: %{y:.2f}% in %{x:,.0f} µs",
    )
    trace["marker"] |= {"size": 10, "symbol": "circle-open" if key.simulated else "circle"}
    return trace


def error_curves(scores: Mapping[int, Scores]) -> tuple[list[Key], Figure]:
    curves = {Key(f"v{n}", n - 1): each.curve for n, each in scores.items() if each.curve}
    traces = [line(key, curve.errors, curve.shares) for key, curve in curves.items()]
    x = {"title": {"text": "error"}, "ticksuffix": "%"}
    y = {"title": {"text": "share within this error"}, "tickformat": ".0%", "range": [0, 1.02]}
    return list(curves), figure(traces, x, y, hovermode="x unified")


def loss_curves(points: Sequence[LossPoint]) -> tuple[list[Key], dict[str, Figure]]:
    """The stages share a figure. Other steps' losses are of other kinds, and have their own."""
    keys = {"training_loss": Key("Training", 0), "validation_loss": Key("Validation", 1)}
    traces: dict[str, list[dict[str, Any]]] = {}
    for step, group in islice(groupby(points, lambda point: point.step), MAX_STEPS):
        of_step = list(group)
        x = [point.fraction for point in of_step]
        traces.setdefault(
            "Error after each stage" if step.startswith("Stage") else f"{step} loss", []
        ).extend(
            line(key, x, [getattr(point, field) for point in of_step], text=html.escape(step))
            for field, key in keys.items()
        )
    x_axis = {"title": {"text": "training progress"}, "tickformat": ".0%"}
    y_axis = {"rangemode": "tozero", "hoverformat": ".3f"}
    return list(keys.values()), {
        title: figure(each, x_axis, y_axis | {"ticksuffix": "%" * title.startswith("Error")})
        for title, each in traces.items()
    }
