"""What is known against giving a version to more of a channel's devices."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scralign_service.errors import ConflictError
from scralign_service.jobs.tables import Job, Kind, State
from scralign_service.models.tables import Action, ChannelEvent, Version

# Of the current version's error. Enough faces tell apart models that nobody else could.
CLEARLY_WORSE = 0.02


class Objection(NamedTuple):
    kind: Literal["halt", "evaluation"]
    time: datetime
    message: str
    details: dict[str, Any]


def refuse_if_objected(
    session: Session, version: Version, channel: str, current: Version | None
) -> None:
    """A forced promotion overrules, on its channel, whatever was known by then."""
    overruled_at = session.scalar(
        select(func.max(ChannelEvent.created_at)).where(
            ChannelEvent.model == version.model,
            ChannelEvent.channel == channel,
            ChannelEvent.forced,
            func.coalesce(ChannelEvent.rollout_version, ChannelEvent.version) == version.version,
        )
    )
    found = [*_halts(session, version), *(_evaluations(session, version, current))]
    if standing := [each for each in found if not overruled_at or each.time > overruled_at]:
        raise ConflictError(
            f"{version.model}@{version.version} is not promoted unless forced. "
            + " ".join(each.message for each in standing),
            evidence=[
                {"kind": kind, "time": time.isoformat(), "message": message, **details}
                for kind, time, message, details in standing
            ],
        )


def _halts(session: Session, version: Version) -> Iterator[Objection]:
    """The latest, on any channel. The event before a halt names the version that it stopped."""
    before = func.lag(ChannelEvent.rollout_version).over(
        partition_by=ChannelEvent.channel, order_by=ChannelEvent.id
    )
    events = select(ChannelEvent, before.label("stopped"))
    rows = events.where(ChannelEvent.model == version.model).subquery()
    halts = select(rows).where(rows.c.action == Action.HALT, rows.c.stopped == version.version)
    if halt := session.execute(halts.order_by(rows.c.id.desc()).limit(1)).first():
        message = f"Its roll-out on {halt.channel} was halted: {halt.reason}"
        yield Objection("halt", halt.created_at, message, {"channel": halt.channel})


def _evaluations(
    session: Session, version: Version, current: Version | None
) -> Iterator[Objection]:
    """The latest on each data set that measured both versions."""
    if current is None:
        return
    jobs = select(Job).filter_by(model=version.model, kind=Kind.EVALUATION, state=State.SUCCEEDED)
    seen = set()
    for job in session.scalars(jobs.order_by(Job.finished_at.desc())):
        entries = (job.result or {}).get("versions", [])
        by_number = {entry["version"]: entry for entry in entries}
        ours, theirs = by_number.get(version.version), by_number.get(current.version)
        if not ours or not theirs or job.dataset_id in seen:
            continue
        # Each is compared with the first, whose own change is exactly nothing.
        new, old = (
            [0, 0]
            if entry["version"] == entries[0]["version"]
            else (entry["comparison"] or {}).get("nme_change_interval")
            for entry in (ours, theirs)
        )
        if not new or not old:
            continue
        seen.add(job.dataset_id)
        if new[0] > old[1] and ours["nme"] >= (1 + CLEARLY_WORSE) * theirs["nme"]:
            message = (
                f"Evaluation {job.id} measured an error of {ours['nme']:.2f}% on "
                f"{job.dataset.name}, against {theirs['nme']:.2f}% for version {current.version}."
            )
            details = {"job": job.id, "nme": ours["nme"], "current_nme": theirs["nme"]}
            yield Objection("evaluation", job.finished_at or job.created_at, message, details)
