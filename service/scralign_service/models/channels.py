"""Changes to channels. Each holds its model's lock, raises the sequence and enters the history."""

from datetime import timedelta

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from scralign._protocol import LATEST_CHANNEL
from scralign_service.errors import ConflictError, MissingError
from scralign_service.models.objections import refuse_if_objected
from scralign_service.models.tables import Action, Channel, ChannelEvent, Model, Version
from scralign_service.models.versions import (
    channels_on,
    get_model,
    get_version,
    live_versions,
    lock_model,
    next_sequence,
    raise_sequences,
)
from scralign_service.store.database import lock, now

# For this long after a halt, whoever rolls back is taken to mean the halted version.
HALT_NOTICE = timedelta(hours=1)


def get_channel(session: Session, name: str, channel: str) -> Channel:
    if row := _find(session, name, channel):
        return row
    raise MissingError(f"the model {get_model(session, name).name!r} has no channel {channel!r}")


def rollouts(session: Session) -> list[Channel]:
    return list(session.scalars(select(Channel).where(Channel.candidate_id.is_not(None))))


def history(name: str, channel: str | None = None) -> Select[ChannelEvent]:
    """The newest first."""
    query = select(ChannelEvent).where(ChannelEvent.model == name).order_by(ChannelEvent.id.desc())
    return query.where(ChannelEvent.channel == channel) if channel else query


def promote(
    session: Session,
    name: str,
    channel: str,
    number: int,
    *,
    actor: str,
    percent: int = 100,
    halt_on_regression: bool = True,
    force: bool = False,
    reason: str = "",
) -> Channel:
    """Give a version to `percent` of the channel's devices. A repeat changes nothing."""
    _begin_change(session, name, channel)
    version = get_version(session, name, number)
    row = _find(session, name, channel)
    if not force and percent > _percent_on(row, version):
        refuse_if_objected(session, version, channel, row.target if row else None)
    if not channels_on(session, version):
        version.released_at = now()
    if percent == 100:
        if row and row.target is version and row.candidate is None:
            return row
        row = row or Channel(model=name, name=channel)
        return _settle(session, row, version, Action.PROMOTE, actor, reason, forced=force)
    if row is None or row.target is version:
        raise ConflictError(
            f"a roll-out needs another version on {name}@{channel} for the remaining devices"
        )
    rollout = (version, percent, halt_on_regression)
    if (row.candidate, row.percent, row.halt_on_regression) != rollout:
        row.candidate, row.percent, row.halt_on_regression = rollout
        _record(session, row, Action.STAGE, actor, reason, forced=force)
    return row


def roll_back(
    session: Session,
    name: str,
    channel: str,
    *,
    actor: str,
    from_version: int | None = None,
    reason: str = "",
) -> Channel:
    """End the roll-out or, if there is none, undo the last promotion that still stands."""
    _begin_change(session, name, channel)
    row = get_channel(session, name, channel)
    if _confirms_halt(session, row, from_version):
        return _settle(session, row, row.target, Action.ROLLBACK, actor, reason)
    newest = (row.candidate or row.target).version
    if from_version not in (None, newest):
        raise ConflictError(f"{name}@{channel} is at version {newest}, not {from_version}")
    target = row.target if row.candidate else _previous_target(session, row)
    return _settle(session, row, target, Action.ROLLBACK, actor, reason)


def halt_rollout(
    session: Session, name: str, channel: str, number: int, *, actor: str, reason: str
) -> bool:
    """Returns False, and changes nothing, unless this version is being rolled out there."""
    _begin_change(session, name, channel)
    row = _find(session, name, channel)
    if row is None or row.candidate is None or row.candidate.version != number:
        return False
    _settle(session, row, row.target, Action.HALT, actor, reason)
    return True


def delete_channel(session: Session, name: str, channel: str, *, actor: str) -> None:
    _begin_change(session, name, channel)
    session.delete(get_channel(session, name, channel))
    session.add(
        ChannelEvent(model=name, channel=channel, action=Action.DELETE, actor=actor, reason="")
    )


def renew_sequences(session: Session) -> None:
    """The database may be a restored one, and devices refuse sequences below those they saw."""
    lock(session, "sequences")
    session.execute(raise_sequences())
    of_model = select(Model.sequence).where(Model.name == Channel.model).scalar_subquery()
    session.execute(update(Channel).values(sequence=of_model))


def _begin_change(session: Session, name: str, channel: str) -> None:
    if channel == LATEST_CHANNEL:
        raise ConflictError(f"{LATEST_CHANNEL!r} always names the newest version")
    lock_model(session, name)


def _find(session: Session, name: str, channel: str) -> Channel | None:
    # The session may have read the channel before it took the lock.
    return session.get(Channel, (name, channel), populate_existing=True)


def _percent_on(row: Channel | None, version: Version) -> int:
    if row and row.target is version:
        return 100
    return row.percent if row and row.candidate is version else 0


def _settle(
    session: Session,
    row: Channel,
    target: Version,
    action: Action,
    actor: str,
    reason: str,
    *,
    forced: bool = False,
) -> Channel:
    row.target, row.candidate, row.percent, row.halt_on_regression = target, None, 0, False
    _record(session, row, action, actor, reason, forced=forced)
    return row


def _record(
    session: Session, row: Channel, action: Action, actor: str, reason: str, *, forced: bool
) -> None:
    # The model's row is written before the channel's, as in `renew_sequences`, or they deadlock.
    with session.no_autoflush:
        row.sequence = next_sequence(session, row.model)
    event = ChannelEvent(
        model=row.model,
        channel=row.name,
        action=action,
        version=row.target.version,
        rollout_version=row.candidate.version if row.candidate else None,
        percent=row.percent or None,
        actor=actor,
        reason=reason,
        forced=forced,
    )
    session.add_all([row, event])
    session.flush()


def _confirms_halt(session: Session, row: Channel, from_version: int | None) -> bool:
    """Someone who races an automatic halt must not also undo the good version."""
    last, *before = session.scalars(history(row.model, row.name).limit(2))
    if last.action != Action.HALT:
        return False
    if from_version is None:
        return now() - last.created_at < HALT_NOTICE
    return from_version == before[0].rollout_version


def _previous_target(session: Session, row: Channel) -> Version:
    """Replays the history as a stack, so that a second rollback goes further back."""
    stack: list[int] = []
    for event in reversed(session.scalars(history(row.model, row.name)).all()):
        if event.version is None:
            stack.clear()
        elif event.action == Action.PROMOTE:
            stack.append(event.version)
        while stack and stack[-1] != event.version:
            stack.pop()
    for number in reversed(stack):
        earlier = session.scalar(live_versions(row.model).where(Version.version == number))
        if earlier and earlier is not row.target:
            return earlier
    raise ConflictError(f"{row.model}@{row.name} has no earlier version to go back to")
