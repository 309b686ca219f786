"""Queries about single devices."""

from collections.abc import Sequence
from typing import Any, get_args

from sqlalchemy import ColumnElement, Row, Select, case, func, or_, select
from sqlalchemy.orm import Session

from scralign_service.errors import MissingError
from scralign_service.telemetry.device_state import period_figures
from scralign_service.telemetry.queries import Report
from scralign_service.telemetry.schemas import (
    Concern,
    DeviceHistory,
    DeviceList,
    DeviceView,
    Selection,
    UsagePeriodView,
)
from scralign_service.telemetry.tables import Device, UsagePeriod
from scralign_service.telemetry.tally import Tally, figures

NO_FACE_FRAMES = 5000
SLOW = 0.5  # of its peers' speed
MIN_PEERS = 2  # of two devices that differ, neither stands out
HOT = ("serious", "critical")

# A device that sees no face does other work, so its speed is compared with nobody's.
_SEES_NO_FACES = Device.frames_since_face >= NO_FACE_FRAMES
_FRAME_SECONDS = case((~_SEES_NO_FACES, 1 / Device.period_fps))


def slowest_devices(report: Report, limit: int) -> DeviceList:
    slowest = _ranking(report)[0].order_by(Device.period_fps.nulls_last(), Device.installation)
    return DeviceList(
        active=report.devices(lambda _: None).total(), devices=_views(report, slowest.limit(limit))
    )


def outliers(report: Report, limit: int) -> DeviceList:
    """Those with a concern: the longest without a face first, and then the slowest."""
    ranking, concerns, speed = _ranking(report)
    ranking = ranking.where(or_(*concerns.values())).order_by(
        case((_SEES_NO_FACES, Device.frames_since_face), else_=0).desc(),
        speed.nulls_last(),
        Device.installation,
    )
    return DeviceList(
        active=report.devices(lambda _: None).total(), devices=_views(report, ranking.limit(limit))
    )


def device_history(session: Session, model: str, installation: str) -> DeviceHistory:
    report = Report(session, Selection(model=model, unoptimised=True))
    key = {"installation": installation, "model": model}
    device = report.connection.execute(select(Device).filter_by(**key)).first()
    if device is None or device.series_id not in report.series:
        raise MissingError(f"the model {model!r} has no device {installation}")
    ended = select(UsagePeriod).filter_by(**key).order_by(UsagePeriod.time, UsagePeriod.place)
    periods = list(map(UsagePeriodView.model_validate, report.connection.execute(ended)))
    if device.period_tally:
        latest = period_figures(Tally.sum([device.period_tally]))
        periods.append(
            UsagePeriodView(time=device.period_start, version=device.notes["version"], **latest)
        )
    ranking = _ranking(report)[0].where(Device.installation == installation)
    rank = report.connection.execute(ranking).first()
    return DeviceHistory(**_fields(report, device, rank), spells=periods)


def _ranking(
    report: Report,
) -> tuple[Select[Any], dict[Concern, ColumnElement[bool]], ColumnElement[Any]]:
    """The active devices, each beside its peers: the others with its version and labels."""
    series = (
        select(
            Device.series_id,
            (func.count(_FRAME_SECONDS) - 1).label("peers"),
            func.sum(_FRAME_SECONDS).label("seconds"),
        )
        .where(report.device_is_active)
        .group_by(Device.series_id)
        .subquery()
    )
    peers_seconds = (series.c.seconds - _FRAME_SECONDS) / func.nullif(series.c.peers, 0)
    speed = peers_seconds / _FRAME_SECONDS
    concerns: dict[Concern, ColumnElement[bool]] = {
        "no_faces": _SEES_NO_FACES,
        "slow": (series.c.peers >= MIN_PEERS) & (speed <= SLOW),
        "hot": Device.thermal_state.in_(HOT),
    }
    query = select(
        Device.installation,
        Device.model,
        speed.label("relative_speed"),
        *(condition.label(name) for name, condition in concerns.items()),
    )
    joined = query.join(series, series.c.series_id == Device.series_id)
    return joined.where(report.device_is_active), concerns, speed


def _views(report: Report, ranking: Select[Any]) -> list[DeviceView]:
    ranks: Sequence[Row[Any]] = report.connection.execute(ranking).all()
    # Sorting whole rows, histograms and all, would take several times as long.
    whole = select(Device).where(Device.installation.in_([rank.installation for rank in ranks]))
    rows = {(row.installation, row.model): row for row in report.connection.execute(whole)}
    return [
        DeviceView(**_fields(report, device, rank))
        for rank in ranks
        if (device := rows.get((rank.installation, rank.model)))
        and device.series_id in report.series
    ]


def _fields(report: Report, device: Row[Any], rank: Row[Any] | None) -> dict[str, Any]:
    ranked = rank._asdict() if rank else {}
    return {
        **device._asdict(),
        **report.series[device.series_id]._asdict(),
        "last_failure": device.notes["failure"],
        "latest": figures(Tally.sum([device.period_tally])) if device.period_tally else None,
        "relative_speed": ranked.get("relative_speed"),
        "concerns": [name for name in get_args(Concern) if ranked.get(name)],
    }
