"""Queries about single devices."""

from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from scralign_service.errors import MissingError
from scralign_service.telemetry.device_state import period_figures
from scralign_service.telemetry.queries import Report
from scralign_service.telemetry.schemas import (
    DeviceHistory,
    DeviceList,
    DeviceView,
    Selection,
    UsagePeriodView,
)
from scralign_service.telemetry.tables import Device, UsagePeriod
from scralign_service.telemetry.tally import Tally, figures


def slowest_devices(report: Report, limit: int) -> DeviceList:
    slowest = (
        select(Device.installation, Device.model)
        .where(report.device_is_active)
        .order_by(Device.period_fps.nulls_last(), Device.installation)
        .limit(limit)
    )
    keys = report.connection.execute(slowest).all()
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


def device_history(session: Session, model: str, installation: str) -> DeviceHistory:
    report = Report(session, Selection(model=model, unoptimised=True))
    key = {"installation": installation, "model": model}
    device = report.connection.execute(select(Device).filter_by(**key)).first()
    if device is None or device.series_id not in report.series:
        raise MissingError(f"the model {model!r} has no device {installation}")
    ended = select(UsagePeriod).filter_by(**key).order_by(UsagePeriod.time, UsagePeriod.place)
    periods = [
        UsagePeriodView.model_validate(period) for period in report.connection.execute(ended)
    ]
    if device.period_tally:
        latest = period_figures(Tally.sum([device.period_tally]))
        periods.append(
            UsagePeriodView(time=device.period_start, version=device.notes["version"], **latest)
        )
    return DeviceHistory(**_fields(report, device), spells=periods)


def _fields(report: Report, device: Row[Any]) -> dict[str, Any]:
    return {
        **device._asdict(),
        **report.series[device.series_id]._asdict(),
        "last_failure": device.notes["failure"],
        "latest": figures(Tally.sum([device.period_tally])) if device.period_tally else None,
    }
