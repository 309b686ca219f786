"""The Fleet page, its export, and the page of one device."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel
from sqlalchemy import func
from sqlalchemy.orm import Session

from scralign._wording import natural_key
from scralign_service.dashboard import fleet_charts
from scralign_service.dashboard.pages import BlankIsNone, CurrentPage, page_router
from scralign_service.http.dependencies import Transaction
from scralign_service.http.schemas import Name, VersionNumber
from scralign_service.models.tables import Model, Version
from scralign_service.models.versions import get_model, live_models
from scralign_service.telemetry import export
from scralign_service.telemetry.devices import device_history, outliers, slowest_devices
from scralign_service.telemetry.flags import find_flags
from scralign_service.telemetry.queries import Report, select_series
from scralign_service.telemetry.schemas import Flag, Group, Installation, Label, Selection, Split
from scralign_service.telemetry.tables import Series
from scralign_service.telemetry.windows import WINDOWS, unix_now

router = page_router()

MAX_ROWS = 25
LISTED_DEVICES = 10

Period = Literal["hour", "day", "week", "month", "year"]


class Filters(BaseModel):
    model: Annotated[Name | None, BlankIsNone] = None
    window: Annotated[Period | None, BlankIsNone] = None
    split: Split = "both"
    version: Annotated[VersionNumber | None, BlankIsNone] = None
    device_type: Annotated[Label | None, BlankIsNone] = None
    unoptimised: bool = False
    real_only: bool = False

    def selection(self, session: Session, model: str) -> Selection:
        return Selection(
            model=model,
            window=self.window or fitting_period(session, model),
            version=self.version,
            device_type=self.device_type,
            unoptimised=self.unoptimised,
            simulated=not self.real_only,
        )


def choose_model(session: Session, name: str | None) -> tuple[Model | None, list[str]]:
    """The named model, or else the first that has reported, and the names of all."""
    names = list(session.scalars(live_models().with_only_columns(Model.name)))
    name = name or session.scalar(select_series(Selection(), func.min(Version.model)))
    name = name or next(iter(names), None)
    return get_model(session, name) if name else None, names


def fitting_period(session: Session, model: str) -> Period:
    """The shortest that holds all of a young fleet's reports."""
    everything = Selection(model=model, unoptimised=True)
    now = unix_now()
    first = session.scalar(select_series(everything, func.min(Series.first_seen))) or now
    periods: tuple[Period, ...] = ("hour", "day", "week")
    return next((each for each in periods if WINDOWS[each].start(now) <= first), "month")


def _reading_order(device_type: str) -> tuple[str | int, ...]:
    return natural_key(device_type.casefold())


def busiest(groups: Sequence[Group]) -> list[Group]:
    kept = sorted(groups, key=lambda group: (-group.devices, -group.frames))[:MAX_ROWS]
    return sorted(kept, key=lambda group: (_reading_order(group.device_type), -group.version))


def current_flags(flags: Sequence[Flag], model: Model, groups: Sequence[Group]) -> list[Flag]:
    """Those of the newest version, and of any that a channel offers or a device still runs."""
    offered = (each for row in model.channel_rows for each in (row.target, row.candidate) if each)
    current = {model.latest, *(version.version for version in offered)}
    current |= {group.version for group in groups if group.devices}
    return [flag for flag in flags if flag.version in current]


@router.get("")
def show_fleet(
    page: CurrentPage, session: Transaction, filters: Annotated[Filters, Query()]
) -> Response:
    model, names = choose_model(session, filters.model)
    if model is None:
        return page.render("no_models", section="fleet")
    report = Report(session, filters.selection(session, model.name))
    return page.render(
        "fleet",
        model=model,
        names=names,
        filters=filters,
        window=report.selection.window,
        choices=_choices(session, model.name),
        flags=current_flags(find_flags(session, model.name), model, report.groups),
        failures=report.failures()[::-1][:MAX_ROWS],
        groups=report.groups,
        **(_figures(report, filters.split) if report.groups else {}),
    )


def _choices(session: Session, model: str) -> dict[str, Any]:
    labels = (Version.version, Series.device_type, Series.optimised, Series.simulated)
    query = select_series(Selection(model=model, unoptimised=True), *labels)
    rows = session.execute(query).all()
    return {
        "versions": sorted({row.version for row in rows}, reverse=True),
        "device_types": sorted({row.device_type for row in rows}, key=_reading_order),
        "real_types": {row.device_type for row in rows if not row.simulated},
        "unoptimised": any(not row.optimised for row in rows),
        "simulated": any(row.simulated for row in rows),
    }


def _figures(report: Report, split: Split) -> dict[str, Any]:
    timeline, by_version = report.timeline(split), report.timeline("version")
    return {
        "total": report.figures(lambda _: None)[None],
        "devices": slowest_devices(report, LISTED_DEVICES),
        "outliers": outliers(report, MAX_ROWS).devices,
        "most_outliers": MAX_ROWS,
        "simulated_devices": report.devices(lambda series: series.simulated)[True],
        "rows": busiest(report.groups),
        "timeline": timeline,
        "keys": fleet_charts.line_keys(timeline),
        "figures": fleet_charts.timeline_figures(timeline),
        "version_keys": fleet_charts.line_keys(by_version),
        "devices_figure": fleet_charts.devices_figure(by_version),
    }


@router.get("/{table}.csv")
def export_csv(
    _: CurrentPage,
    session: Transaction,
    table: Literal["summary", "timeline"],
    filters: Annotated[Filters, Query()],
) -> Response:
    model, _names = choose_model(session, filters.model)
    report = Report(session, filters.selection(session, model.name) if model else Selection())
    if table == "summary":
        return export.summary_csv(report.groups)
    return export.timeline_csv(report.timeline(filters.split, max_lines=export.MAX_LINES))


@router.get("/devices/{model}/{installation}")
def show_device(
    page: CurrentPage, session: Transaction, model: Name, installation: Installation
) -> Response:
    device = device_history(session, model, installation)
    alike = Selection(
        model=model,
        version=device.version,
        device_type=device.device_type,
        unoptimised=not device.optimised,
    )
    by_kind = Report(session, alike).figures(lambda series: (series.simulated, series.optimised))
    return page.render(
        "device",
        device=device,
        peers=by_kind.get((device.simulated, device.optimised)),
        figures=fleet_charts.device_figures(device) if device.spells else None,
    )
