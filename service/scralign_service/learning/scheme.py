"""What a model's points mean."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from scralign._runtime import MAX_CROP_TEMPLATES, MAX_MEASURES
from scralign._runtime import MAX_POINTS as MAX_POINTS
from scralign._runtime import MIN_POINTS as MIN_POINTS
from scralign_service.learning.arrays import Floats, Indices
from scralign_service.learning.metrics import FAILURE_THRESHOLD

MAX_NAME_LENGTH = 100
_LARGEST = 1e6
PointIndex = Annotated[int, Field(ge=0, lt=MAX_POINTS, strict=True)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
PointList = Annotated[list[PointIndex], Field(min_length=1, max_length=MAX_POINTS)]


def refuse_repeats(field: str, points: Iterable[int]) -> None:
    repeated = [point for point, count in Counter(points).items() if count > 1]
    if repeated:
        raise ValueError(f"{field} names point {repeated[0]} more than once")


def _listed(points: int | list[int]) -> list[int]:
    return [points] if isinstance(points, int) else points


Pair = tuple[PointIndex, PointIndex]
Number = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Measure(StrictModel):
    """The mean of some distances over another, in three dimensions where the labels have depth."""

    gaps: Annotated[list[Pair], Field(min_length=1, max_length=MAX_POINTS)]
    over: Pair
    curve: Annotated[list[tuple[Number, Number]], Field(min_length=2, max_length=100)] | None = None
    """Rising ratios, each with the value that it gives. It is level beyond its ends."""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        refuse_repeats("over", self.over)
        if self.curve and (np.diff(self.curve, axis=0)[:, 0] <= 0).any():
            raise ValueError("the curve's ratios must rise")
        return self

    @property
    def points(self) -> list[int]:
        """Those that must be seen."""
        return sorted({point for pair in self.gaps for point in pair})

    @property
    def limits(self) -> tuple[float, float]:
        values = [value for _, value in self.curve or ()] or [0, _LARGEST]
        return min(values), max(values)

    def of(self, points: Floats) -> Floats:
        """(N, P, 2 or 3) to (N,)."""
        first, second = np.transpose([*self.gaps, self.over])
        lengths = np.linalg.norm(points[:, first] - points[:, second], axis=-1)
        ratios = lengths[:, :-1].mean(1) / np.maximum(lengths[:, -1], 1e-3)
        return np.asarray(np.interp(ratios, *np.transpose(self.curve)) if self.curve else ratios)


class Anchor(StrictModel):
    points: PointList
    at: tuple[Number, Number]
    """Where their mean belongs, as shares of the crop's width and height."""


Template = Annotated[list[Anchor], Field(min_length=2, max_length=MAX_POINTS)]


class Scheme(StrictModel):
    """Points count from 0. What is left out is worked out from the data."""

    name: Name = "custom"
    noun: Name | None = None
    """What messages call one of the things, such as "wing"."""
    point_names: Annotated[list[Name], Field(max_length=MAX_POINTS)] | None = None
    groups: Annotated[dict[Name, PointList], Field(max_length=MAX_POINTS)] | None = None
    """Neighbourhoods. Points in none of them form one more."""
    mirror_pairs: (
        Annotated[list[tuple[PointIndex, PointIndex]], Field(max_length=MAX_POINTS)] | None
    ) = None
    """Points that swap in a mirror image. An empty list turns mirroring off."""
    normaliser: tuple[PointIndex, PointIndex] | None = None
    """Errors are divided by these points' distance; by default, by the shape's diagonal."""
    failure_threshold: float = Field(default=FAILURE_THRESHOLD, gt=0, le=100)

    parts: Annotated[dict[Name, PointIndex | PointList], Field(max_length=MAX_POINTS)] | None = None
    """Further names for points and sets of them, which may overlap."""
    measures: Annotated[dict[Name, Measure], Field(max_length=MAX_MEASURES)] | None = None
    crop_templates: Annotated[dict[Name, Template], Field(max_length=MAX_CROP_TEMPLATES)] | None = (
        None
    )
    """The first is the default."""
    neutral_shape: (
        Annotated[list[tuple[Number, Number, Number]], Field(max_length=MAX_POINTS)] | None
    ) = None
    """Each point's x, y and depth at a pose of zero."""

    @model_validator(mode="before")
    @classmethod
    def _without_source(cls, given: Any) -> Any:
        """A model's stored scheme also says which of its data's points it learned."""
        if not isinstance(given, dict):
            return given
        unread = {"source_points", "source_point_count"}.difference(cls.model_fields)
        return {key: given[key] for key in given if key not in unread}

    @model_validator(mode="after")
    def _each_point_once(self) -> Self:
        for field, points in self.point_fields().items():
            if field in ("groups", "mirror_pairs", "normaliser"):
                refuse_repeats(field, points)
        for name, part in (self.parts or {}).items():
            refuse_repeats(f"parts.{name}", _listed(part))
        for name, anchors in (self.crop_templates or {}).items():
            for anchor in anchors:
                refuse_repeats(f"crop_templates.{name}", anchor.points)
        return self

    def all_names(self) -> dict[str, int | list[int]]:
        points = {name: number for number, name in enumerate(self.point_names or ())}
        return {**points, **(self.groups or {}), **(self.parts or {})}

    def point_fields(self) -> dict[str, list[int]]:
        return {
            "groups": [point for group in (self.groups or {}).values() for point in group],
            "mirror_pairs": [point for pair in self.mirror_pairs or [] for point in pair],
            "normaliser": list(self.normaliser or ()),
            "parts": [point for each in (self.parts or {}).values() for point in _listed(each)],
            "measures": [
                p for each in (self.measures or {}).values() for p in (*each.points, *each.over)
            ],
            "crop_templates": [
                point
                for anchors in (self.crop_templates or {}).values()
                for anchor in anchors
                for point in anchor.points
            ],
        }

    def mirror_order(self, point_count: int) -> Indices | None:
        """For each point, the one that it becomes in a mirror image."""
        if not self.mirror_pairs:
            return None
        order = np.arange(point_count)
        for first, second in self.mirror_pairs:
            order[first], order[second] = second, first
        return order

    def subset(self, points: Sequence[int]) -> Self:
        """The scheme of these points alone, numbered in the order given."""
        place = {point: index for index, point in enumerate(points)}
        groups = {
            name: [place[point] for point in group if point in place]
            for name, group in (self.groups or {}).items()
        }
        touched = [pair for pair in self.mirror_pairs or [] if place.keys() & pair]
        can_mirror = all(place.keys() >= set(pair) for pair in touched)
        ends = [place[point] for point in self.normaliser or () if point in place]

        def moved(points: Any) -> Any:
            return place[points] if isinstance(points, int) else type(points)(map(moved, points))

        def those_left(items: Mapping[str, Any] | None, move: Callable[[Any], Any]) -> Any:
            kept = {}
            for name, item in (items or {}).items():
                with suppress(KeyError):
                    kept[name] = move(item)
            return kept or None

        return self.model_copy(
            update={
                "point_names": self.point_names and [self.point_names[point] for point in points],
                "groups": {name: group for name, group in groups.items() if group},
                "mirror_pairs": [(place[a], place[b]) for a, b in touched] if can_mirror else [],
                "normaliser": tuple(ends) if len(ends) == 2 else None,
                "parts": those_left(self.parts, moved),
                "measures": those_left(
                    self.measures,
                    lambda each: each.model_copy(
                        update={"gaps": moved(each.gaps), "over": moved(each.over)}
                    ),
                ),
                "crop_templates": those_left(
                    self.crop_templates,
                    lambda anchors: [
                        Anchor(points=moved(each.points), at=each.at) for each in anchors
                    ],
                ),
                "neutral_shape": self.neutral_shape and [self.neutral_shape[n] for n in points],
            }
        )
