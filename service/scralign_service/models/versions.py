"""Models and their versions. Every change holds its model's lock."""

import time

from sqlalchemy import (
    BigInteger,
    Select,
    Text,
    Update,
    case,
    cast,
    func,
    literal,
    or_,
    select,
    update,
)
from sqlalchemy.orm import Session, undefer_group

from scralign_service.errors import ConflictError, MissingError
from scralign_service.models.metadata import MAX_BYTES as MAX_METADATA_BYTES
from scralign_service.models.purging import mark_deleted
from scralign_service.models.tables import METADATA, Channel, Model, Version
from scralign_service.store.database import lock


def live_models() -> Select[Model]:
    return select(Model).where(Model.latest.is_not(None)).order_by(Model.name)


def live_versions(name: str) -> Select[Version]:
    query = select(Version).where(Version.model == name, Version.deleted_at.is_(None))
    return query.order_by(Version.version)


def with_metadata(query: Select[Version]) -> Select[Version]:
    return query.options(undefer_group(METADATA))


def affordable_count(session: Session, query: Select[Version], wanted: int) -> int:
    """How many of these versions may be loaded at once, with their metadata."""
    texts = (
        cast(Version.report, Text)
        + cast(Version.lineage, Text)
        + func.coalesce(Version.licence, "")
    )
    largest = session.scalar(query.order_by(None).with_only_columns(func.max(func.length(texts))))
    return min(wanted, 1 + MAX_METADATA_BYTES // (largest or 1))


def get_model(session: Session, name: str) -> Model:
    query = live_models().where(Model.name == name).execution_options(populate_existing=True)
    if model := session.scalar(query):
        return model
    raise MissingError(f"there is no model named {name!r}")


def get_version(session: Session, name: str, number: int) -> Version:
    if version := session.scalar(live_versions(name).where(Version.version == number)):
        return version
    raise MissingError(f"the model {get_model(session, name).name!r} has no version {number}")


def lock_model(session: Session, name: str) -> None:
    lock(session, f"model {name}")


def raise_sequences() -> Update:
    """Never behind the clock, so that they also pass those given out after the last backup."""
    clock = literal(time.time_ns() // 10**6, BigInteger)
    raised = case((Model.sequence < clock, clock), else_=Model.sequence + 1)
    return update(Model).values(sequence=raised).execution_options(synchronize_session=False)


def next_sequence(session: Session, name: str) -> int:
    return session.scalars(
        raise_sequences().where(Model.name == name).returning(Model.sequence)
    ).one()


def channels_on(session: Session, version: Version) -> list[str]:
    pointing = or_(Channel.version_id == version.id, Channel.candidate_id == version.id)
    query = select(Channel.name).where(Channel.model == version.model, pointing)
    return list(session.scalars(query.order_by(Channel.name)))


def delete_version(session: Session, name: str, number: int) -> None:
    lock_model(session, name)
    version = get_version(session, name, number)
    if channels := channels_on(session, version):
        raise ConflictError(
            f"{name}@{number} cannot be deleted while a channel points at it: {', '.join(channels)}"
        )
    mark_deleted(version)
    next_sequence(session, name)


def delete_model(session: Session, name: str) -> None:
    lock_model(session, name)
    if channels := get_model(session, name).channels:
        raise ConflictError(
            f"{name} cannot be deleted while it has channels: {', '.join(channels)}"
        )
    for version in session.scalars(live_versions(name)):
        mark_deleted(version)
