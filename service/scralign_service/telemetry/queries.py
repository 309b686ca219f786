"""Reads a window of telemetry once, and sums it in whichever ways are asked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Select, case, func, select, union_all
from sqlalchemy.orm import Session

from scralign_service.models.tables import Version
from scralign_service.models.versions import get_model
from scralign_service.store.database import BULKY
from scralign_service.telemetry.schemas import (
    Failure,
    Figures,
    Group,
    Line,
    Percentiles,
    Point,
    Selection,
    Split,
    Timeline,
)
from scralign_service.telemetry.tables import Device, PendingBatch, Series, Slot
from scralign_service.telemetry.tally import ALIGNMENT, DETECTION, FAILURES, Count, Tally, figures
from scralign_service.telemetry.windows import ALL_TIME, ONE_DEVICE, WINDOWS, unix_now

MAX_LINES = 8
NO_FACE_FRAMES = 5000
SEES_NO_FACES = Device.frames_since_face >= NO_FACE_FRAMES
# A device that sees no face does other work, so its speed is compared with nobody's.
FRAME_SECONDS = case((~SEES_NO_FACES, 1 / Device.period_fps))

K = TypeVar("K", bound=Hashable)


class SeriesLabels(NamedTuple):
    model: str
    version: int
    device_type: str
    simulated: bool
    optimised: bool
    kernel_target: str
    runtime_version: str


class GroupKey(NamedTuple):
    model: str
    version: int
    device_type: str
    simulated: bool
    optimised: bool


class LineKey(NamedTuple):
    device_type: str | None
    version: int | None
    simulated: bool
    optimised: bool


class Peers(NamedTuple):
    """The active devices of one series."""

    devices: int
    timed: int  # those with a `FRAME_SECONDS`, of which the rest are the sum and the largest
    seconds: float
    slowest_seconds: float | None


def group_key(series: SeriesLabels) -> GroupKey:
    return GroupKey(*series[:5])


def select_series(selection: Selection, *columns: Any) -> Select[Any]:
    query = select(*columns).select_from(Series).join(Version).where(Version.deleted_at.is_(None))
    for column, wanted in (
        (Version.model, selection.model),
        (Version.version, selection.version),
        (Series.device_type, selection.device_type),
        (Series.optimised, None if selection.unoptimised else True),
        (Series.simulated, None if selection.simulated else False),
    ):
        if wanted is not None:
            query = query.where(column == wanted)
    return query


class Report:
    """The selected telemetry. Each table is read when it is first needed, and only once."""

    def __init__(self, session: Session, selection: Selection) -> None:
        if selection.model:
            get_model(session, selection.model)
        self.connection = session.connection()
        self.selection = selection
        self.window = WINDOWS[selection.window]
        self.now = unix_now()
        self.start = self.window.start(self.now)
        self._series_ids = select_series(selection, Series.id)
        self.device_is_active = (
            Device.series_id.in_(self._series_ids)
            & (Device.last_seen >= self.start)
            & Device.period_start.is_not(None)
        )

    @cached_property
    def series(self) -> dict[int, SeriesLabels]:
        labels = [getattr(Series, name) for name in SeriesLabels._fields[2:]]
        query = select_series(self.selection, Series.id, Version.model, Version.version, *labels)
        return {row[0]: SeriesLabels._make(row[1:]) for row in self.connection.execute(query).all()}

    @cached_property
    def _tallies(self) -> dict[SeriesLabels, list[tuple[int, bytes]]]:
        """By series, with their slots. One statement, so a roll-up hides or doubles nothing."""
        slots = select(Slot.series_id, Slot.start, Slot.start, Slot.tally).where(
            Slot.series_id.in_(self._series_ids),
            Slot.seconds == self.window.slot_seconds,
            Slot.start >= self.start,
        )
        pending = select(
            PendingBatch.series_id, PendingBatch.time, PendingBatch.seen_before, PendingBatch.tally
        ).where(PendingBatch.series_id.in_(self._series_ids), PendingBatch.time >= self.start)
        rows = self.connection.execute(union_all(slots, pending), execution_options=BULKY).all()
        by_id: defaultdict[int, list[tuple[int, bytes]]] = defaultdict(list)
        for series_id, time, seen_before, tally in rows:
            start = self.window.slot(time)
            by_id[series_id].append((start, tally + ONE_DEVICE if seen_before < start else tally))
        return {self.series[id]: tallies for id, tallies in by_id.items() if id in self.series}

    @cached_property
    def _series_totals(self) -> dict[SeriesLabels, bytes]:
        return {
            series: Tally.sum([tally for _, tally in slots]).pack() if slots[1:] else slots[0][1]
            for series, slots in self._tallies.items()
        }

    def totals(self, key: Callable[[SeriesLabels], K]) -> Iterator[tuple[K, Tally]]:
        parts: defaultdict[K, list[bytes]] = defaultdict(list)
        for series, total in self._series_totals.items():
            parts[key(series)].append(total)
        return ((each, Tally.sum(packed)) for each, packed in parts.items())

    @cached_property
    def peers(self) -> dict[int, Peers]:
        timed = func.count(FRAME_SECONDS), func.sum(FRAME_SECONDS), func.max(FRAME_SECONDS)
        query = select(Device.series_id, func.count(), *timed).where(self.device_is_active)
        rows = self.connection.execute(query.group_by(Device.series_id))
        return {id: Peers(*rest) for id, *rest in rows if id in self.series}

    def devices(self, key: Callable[[SeriesLabels], K]) -> Counter[K]:
        counts: Counter[K] = Counter()
        for series_id, peers in self.peers.items():
            counts[key(self.series[series_id])] += peers.devices
        return counts

    @cached_property
    def groups(self) -> list[Group]:
        kernel_targets: defaultdict[GroupKey, set[str]] = defaultdict(set)
        for series in self._tallies:
            kernel_targets[group_key(series)].add(series.kernel_target)
        devices, has_stages = self.devices(group_key), self.window == ALL_TIME
        groups = {
            key: Group(
                **key._asdict(),
                **figures(tally),
                devices=devices[key],
                kernel_targets=sorted(kernel_targets[key]),
                detection=_stage(tally, DETECTION) if has_stages else None,
                alignment=_stage(tally, ALIGNMENT) if has_stages else None,
            )
            for key, tally in self.totals(group_key)
            if tally[Count.FRAMES]
        }
        return [groups[key] for key in sorted(groups)]

    def figures(self, key: Callable[[SeriesLabels], K]) -> dict[K, Figures]:
        return {
            each: Figures(**figures(tally))
            for each, tally in self.totals(key)
            if tally[Count.FRAMES]
        }

    def failures(self) -> list[Failure]:
        counts = sorted(
            (key, kind, round(tally[count]))
            for key, tally in self.totals(lambda series: series[:4])
            for kind, count in FAILURES.items()
            if tally[count]
        )
        return [
            Failure.model_validate(dict(zip(Failure.model_fields, (*key, kind, n), strict=True)))
            for key, kind, n in counts
        ]

    def timeline(self, split: Split, max_lines: int = MAX_LINES) -> Timeline:
        def line_key(series: SeriesLabels) -> LineKey:
            device_type = series.device_type if split in ("device_type", "both") else None
            version = series.version if split in ("version", "both") else None
            return LineKey(device_type, version, series.simulated, series.optimised)

        tallies: defaultdict[LineKey, list[tuple[int, bytes]]] = defaultdict(list)
        for series, of_series in self._tallies.items():
            tallies[line_key(series)] += of_series
        ranked = sorted(tallies, reverse=split == "version")  # the newest first
        if len(ranked) > max_lines and split != "version":
            # Made-up labels have few devices, and those report few times.
            totals = self.totals(line_key)
            use = {key: (tally[Count.DEVICES], tally[Count.BATCHES]) for key, tally in totals}
            ranked.sort(key=use.__getitem__, reverse=True)
        lines = [Line(**key._asdict(), points=_points(tallies[key])) for key in ranked[:max_lines]]
        return Timeline(
            start=datetime.fromtimestamp(self.start, UTC),
            end=datetime.fromtimestamp(self.now, UTC),
            slot_seconds=self.window.slot_seconds,
            lines=[line for line in lines if line.points],
            lines_left_out=len(ranked[max_lines:]),
        )


def _stage(tally: Tally, histogram: slice) -> Percentiles | None:
    return Percentiles(**tally.percentiles(histogram)) if tally.weight(histogram) else None


def _points(tallies: list[tuple[int, bytes]]) -> list[Point]:
    slots: defaultdict[int, list[bytes]] = defaultdict(list)
    for start, tally in tallies:
        slots[start].append(tally)
    return [
        Point(
            time=datetime.fromtimestamp(start, UTC),
            devices=round(total[Count.DEVICES]),
            **figures(total),
        )
        for start in sorted(slots)
        if (total := Tally.sum(slots[start]))[Count.FRAMES]
    ]
