"""Which version a caller gets. Never cached: a stale answer would look like a replay."""

import hashlib
from typing import Annotated, Any

from fastapi import Query
from sqlalchemy import Row, bindparam, exists, or_, select
from sqlalchemy.orm import Session, aliased

from scralign._protocol import LATEST_CHANNEL
from scralign_service.auth.gate import Caller
from scralign_service.auth.tables import Scope
from scralign_service.errors import ForbiddenError, MissingError
from scralign_service.models.channels import history
from scralign_service.models.schemas import ReleaseView
from scralign_service.models.tables import Action, Channel, ChannelEvent, Version
from scralign_service.models.versions import get_model, get_version, live_versions

Runtime = Annotated[
    str,
    Query(
        pattern=r"^([0-9]{1,6}\.[0-9]{1,6}\.[0-9]{1,6})?$",
        description="The device's release of scralign. A device that names none is on 0.2.0.",
    ),
]
LAST_UNNAMED_RUNTIME = "0.2.0"

_FILE = (Version.model, Version.version, Version.sha256, Version.size_bytes, Version.needed_runtime)
_FileRow = Row[*tuple[Any, ...]]
# Built once, and without the reports: every device asks this, again and again.
_CHANNEL_VERSIONS = (
    select(*_FILE, Channel.sequence, Channel.percent)
    .join(Channel, or_(Version.id == Channel.version_id, Version.id == Channel.candidate_id))
    .where(Channel.model == bindparam("model"), Channel.name == bindparam("channel"))
    .order_by(Version.id == Channel.version_id)
)


def resolve_channel(
    session: Session, caller: Caller, name: str, channel: str, installation: str, runtime: str
) -> tuple[ReleaseView, int]:
    """The version for this installation, and the channel's sequence."""
    caller.require_model(name)
    if channel == LATEST_CHANNEL:
        if caller.scope == Scope.DEVICE:
            raise ForbiddenError(f"a device token may not follow {LATEST_CHANNEL!r}")
        model = get_model(session, name)
        return ReleaseView.model_validate(get_version(session, name, model.latest)), model.sequence
    caller.require_channel(channel)
    rows = session.execute(_CHANNEL_VERSIONS, {"model": name, "channel": channel}).all()
    if not rows:
        raise MissingError(
            f"the model {get_model(session, name).name!r} has no channel {channel!r}"
        )
    candidate, target = rows[0], rows[-1]
    chosen = installation and percentile(name, candidate.version, installation) < target.percent
    meant = candidate if chosen else target
    if installation or caller.scope == Scope.DEVICE:
        runtime = runtime or LAST_UNNAMED_RUNTIME
    if runtime and not _loads(runtime, meant):
        if _loads(runtime, target):
            meant = target
        elif older := _last_loadable(session, name, channel, runtime):
            # The runtime is not signed. With a lower sequence, this answer cannot be used to take
            # a device that has the newer version back.
            return ReleaseView.model_validate(older), target.sequence - 1
    return ReleaseView.model_validate(meant), target.sequence


def _loads(runtime: str, version: _FileRow) -> bool:
    has, needs = ([*map(int, each.split("."))] for each in (runtime, version.needed_runtime))
    return has >= needs


def _last_loadable(session: Session, name: str, channel: str, runtime: str) -> _FileRow | None:
    """The newest of the channel's earlier main versions, but for those that were rolled back."""
    rows = session.execute(live_versions(name).with_only_columns(*_FILE))
    loadable = {row.version: row for row in rows if _loads(runtime, row)}
    events = history(name, channel).with_only_columns(ChannelEvent.action, ChannelEvent.version)
    returned_to = None
    for action, number in session.execute(events).all():
        if action == Action.DELETE:
            break
        if returned_to in (None, number):
            if number in loadable:
                return loadable[number]
            # A rollback undoes all since the promotion of the version that it returns to.
            returned_to = None if action == Action.PROMOTE else number
    return None


def percentile(name: str, number: int, installation: str) -> int:
    """From 0 to 99. Fixed for a version, so that widening its roll-out only adds devices, and new
    for each version, so that the same devices do not always go first."""
    return (
        int.from_bytes(hashlib.sha256(f"{name}\n{number}\n{installation}".encode()).digest()) % 100
    )


def get_pullable_version(session: Session, caller: Caller, name: str, number: int) -> Version:
    caller.require_model(name)
    version = get_version(session, name, number)
    if caller.scope == Scope.DEVICE and not _was_released(session, version, caller.channels):
        raise ForbiddenError(
            f"{name}@{number} was released on none of this token's channels, so it may not pull it"
        )
    return version


def _was_released(session: Session, version: Version, channels: list[str] | None) -> bool:
    """Deleting a channel withdraws all that it had released."""
    event, deletion = ChannelEvent, aliased(ChannelEvent)
    is_withdrawn = exists().where(
        deletion.model == event.model,
        deletion.channel == event.channel,
        deletion.id > event.id,
        deletion.action == Action.DELETE,
    )
    names_it = or_(event.version == version.version, event.rollout_version == version.version)
    query = select(event.id).where(event.model == version.model, names_it, ~is_withdrawn)
    if channels:
        query = query.where(event.channel.in_(channels))
    return session.scalar(query.limit(1)) is not None
