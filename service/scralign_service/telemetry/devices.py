"""Queries about single devices."""

import math
from typing import Any

from sqlalchemy import ColumnElement, Row, case, false, select, true
from sqlalchemy.orm import Session

from scralign_service.errors import MissingError
from scralign_service.telemetry.device_state import period_figures
from scralign_service.telemetry.queries import (
    FRAME_SECONDS,
    NO_FACE_FRAMES,
    SEES_NO_FACES,
    Peers,
    Report,
)
from scralign_service.telemetry.schemas import (
    DeviceHistory,
    DeviceList,
    DeviceView,
    Selection,
    UsagePeriodView,
)
from scralign_service.telemetry.tables import Device, UsagePeriod
from scralign_service.telemetry.tally import Tally, figures

SLOW = 0.5  # of its peers' speed
MIN_PEERS = 2  # of two devices that differ, neither stands out
HOT = ("serious", "critical")


def slowest_devices(report: Report, limit: int) -> DeviceList:
    return _list(report, limit, true(), Device.period_fps.nulls_last())


def outliers(report: Report, limit: int) -> DeviceList:
    """Those with a concern: the longest without a face first, and then the slowest."""
    slow_from = {
        series_id: _slow_from(each)
        for series_id, each in report.peers.items()
        if each.slowest_seconds and each.slowest_seconds >= _slow_from(each)
    }
    slow = case(slow_from, value=Device.series_id) <= FRAME_SECONDS if slow_from else false()
    return _list(
        report,
        limit,
        SEES_NO_FACES | Device.thermal_state.in_(HOT) | slow,
        case((SEES_NO_FACES, Device.frames_since_face), else_=0).desc(),
        Device.period_fps.nulls_last(),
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
    return DeviceHistory(**_fields(report, device), spells=periods)


def _list(report: Report, limit: int, condition: ColumnElement[bool], *order: Any) -> DeviceList:
    first = (
        select(Device.installation, Device.model)
        .where(report.device_is_active, condition)
        .order_by(*order, Device.installation)
        .limit(limit)
    )
    keys = report.connection.execute(first).all()
    # Sorting whole rows, histograms and all, would take several times as long.
    whole = select(Device).where(Device.installation.in_([key.installation for key in keys]))
    rows = {(row.installation, row.model): row for row in report.connection.execute(whole)}
    devices = [rows[key] for key in map(tuple, keys) if key in rows]
    return DeviceList(
        active=report.devices(lambda _: None).total(),
        devices=[
            DeviceView(**_fields(report, device))
            for device in devices
            if device.series_id in report.series
        ],
    )


def _slow_from(peers: Peers) -> float:
    """The time for a frame at which one of them has `SLOW` times the speed of the others."""
    others = peers.timed - 1
    return peers.seconds / (1 + SLOW * others) if others >= MIN_PEERS else math.inf


def _fields(report: Report, device: Row[Any]) -> dict[str, Any]:
    peers, no_faces = report.peers.get(device.series_id), device.frames_since_face >= NO_FACE_FRAMES
    speed, slow = None, False
    if peers and peers.timed > 1 and device.period_fps and not no_faces:
        seconds = 1 / device.period_fps
        speed = (peers.seconds - seconds) / (peers.timed - 1) / seconds
        slow = seconds >= _slow_from(peers)
    concerns = {"no_faces": no_faces, "slow": slow, "hot": device.thermal_state in HOT}
    return {
        **device._asdict(),
        **report.series[device.series_id]._asdict(),
        "last_failure": device.notes["failure"],
        "latest": figures(Tally.sum([device.period_tally])) if device.period_tally else None,
        "relative_speed": speed,
        "concerns": [name for name, holds in concerns.items() if holds],
    }
