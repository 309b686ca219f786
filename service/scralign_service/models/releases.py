"""Which version a caller gets. Never cached: a stale answer would look like a replay."""

import hashlib

from sqlalchemy import bindparam, or_, select
from sqlalchemy.orm import Session

from scralign_service.auth.gate import Caller
from scralign_service.auth.tables import Scope
from scralign_service.errors import ForbiddenError, MissingError
from scralign_service.models.channels import LATEST_CHANNEL
from scralign_service.models.schemas import ReleaseView
from scralign_service.models.tables import Channel, Version
from scralign_service.models.versions import channels_on, get_model, get_version

# Built once, and without the reports: every device asks this, again and again.
_CHANNEL_VERSIONS = (
    select(
        Version.model,
        Version.version,
        Version.sha256,
        Version.size_bytes,
        Channel.sequence,
        Channel.percent,
    )
    .join(Channel, or_(Version.id == Channel.version_id, Version.id == Channel.candidate_id))
    .where(Channel.model == bindparam("model"), Channel.name == bindparam("channel"))
    .order_by(Version.id == Channel.version_id)
)


def resolve_channel(
    session: Session, caller: Caller, name: str, channel: str, installation: str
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
    return ReleaseView.model_validate(candidate if chosen else target), target.sequence


def percentile(name: str, number: int, installation: str) -> int:
    """From 0 to 99. Fixed for a version, so that widening its roll-out only adds devices, and new
    for each version, so that the same devices do not always go first."""
    return (
        int.from_bytes(hashlib.sha256(f"{name}\n{number}\n{installation}".encode()).digest()) % 100
    )


def get_pullable_version(session: Session, caller: Caller, name: str, number: int) -> Version:
    caller.require_model(name)
    version = get_version(session, name, number)
    if caller.scope == Scope.DEVICE and not channels_on(session, version):
        raise ForbiddenError(f"{name}@{number} is on no channel, so a device may not pull it")
    return version
