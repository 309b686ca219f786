"""The Models page, and the page of one version."""

from typing import Annotated

from fastapi import Response

from scralign_service.dashboard import fleet_charts, model_charts
from scralign_service.dashboard.charts import COLOUR_COUNT
from scralign_service.dashboard.fleet import busiest, choose_model, current_flags, fitting_period
from scralign_service.dashboard.model_charts import Scores
from scralign_service.dashboard.pages import BlankIsNone, CurrentPage, page_router
from scralign_service.http.dependencies import Transaction
from scralign_service.http.schemas import Name, VersionNumber
from scralign_service.models.channels import history
from scralign_service.models.tables import Version
from scralign_service.models.versions import (
    affordable_count,
    get_model,
    get_version,
    live_versions,
    with_metadata,
)
from scralign_service.telemetry.flags import find_flags
from scralign_service.telemetry.queries import Report
from scralign_service.telemetry.schemas import Selection

router = page_router()

VERSIONS_ON_PAGE = 25
EVENTS_ON_PAGE = 12


@router.get("/models")
def show_models(
    page: CurrentPage,
    session: Transaction,
    model: Annotated[Name | None, BlankIsNone] = None,
    before: VersionNumber | None = None,
) -> Response:
    chosen, names = choose_model(session, model)
    if chosen is None:
        return page.render("no_models", section="models")
    query = live_versions(chosen.name).order_by(None).order_by(Version.version.desc())
    query = query.where(Version.version < before) if before else query
    newest = Version.id.in_(query.with_only_columns(Version.id).limit(VERSIONS_ON_PAGE))
    count = affordable_count(session, query.where(newest), VERSIONS_ON_PAGE)
    versions = session.scalars(with_metadata(query).limit(count)).all()
    scores = {version.version: Scores.of(version.report) for version in versions}
    charted = dict(sorted(scores.items())[-COLOUR_COUNT:])

    window = fitting_period(session, chosen.name)
    recent = Report(session, Selection(model=chosen.name, window=window))
    adoption = recent.timeline("version")
    flags = find_flags(session, chosen.name)
    return page.render(
        "models",
        model=chosen,
        names=names,
        versions=versions,
        has_older=session.scalar(query.offset(count).limit(1)) is not None,
        scores=scores,
        flags=flags,
        current_flags=current_flags(flags, chosen, recent.groups),
        window=window,
        devices=recent.devices(lambda series: (series.version, series.simulated)),
        speed=model_charts.error_against_speed(
            charted, Report(session, Selection(model=chosen.name)).groups
        ),
        curves=model_charts.error_curves(charted),
        adoption=(
            fleet_charts.line_keys(adoption),
            fleet_charts.devices_figure(adoption, shares=True),
        ),
        events=session.scalars(history(chosen.name).limit(EVENTS_ON_PAGE)).all(),
    )


@router.get("/models/{name}/{number}")
def show_version(
    page: CurrentPage, session: Transaction, name: Name, number: VersionNumber
) -> Response:
    version = get_version(session, name, number)
    scores = Scores.of(version.report)
    return page.render(
        "version",
        runs_models=True,
        model=get_model(session, name),
        version=version,
        scores=scores,
        flags=[flag for flag in find_flags(session, name) if flag.version == number],
        rows=busiest(Report(session, Selection(model=name, version=number)).groups),
        curves=model_charts.error_curves({number: scores}),
        losses=model_charts.loss_curves(scores.curves),
    )
