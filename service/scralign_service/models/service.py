import hashlib
from collections.abc import Sequence
from typing import Any, TypedDict

from sqlalchemy import delete, exists, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Session

from scralign._protocol import STABLE_CHANNEL
from scralign_service.auth.tables import Scope
from scralign_service.errors import ConflictError, ForbiddenError, MissingError
from scralign_service.learning import TrainedModel
from scralign_service.models.tables import Channel, Model, Version
from scralign_service.storage import Storage

LATEST_CHANNEL = "latest"


class StoredModel(TypedDict):
    """A trained model whose files are in storage, and which has no number yet."""

    sha256: str
    size_bytes: int
    worst_fits_sha256: str
    report: dict[str, Any]


def store_files(storage: Storage, trained: TrainedModel) -> StoredModel:
    stored = StoredModel(
        sha256=hashlib.sha256(trained.model).hexdigest(),
        size_bytes=len(trained.model),
        worst_fits_sha256=hashlib.sha256(trained.worst_fits).hexdigest(),
        report=trained.report,
    )
    storage.put("models", stored["sha256"], trained.model)
    storage.put("pictures", stored["worst_fits_sha256"], trained.worst_fits)
    return stored


def add_version(
    session: Session, name: str, stored: StoredModel, lineage: dict[str, Any]
) -> Version:
    number = session.execute(
        insert(Model)
        .values(name=name, latest=1)
        .on_conflict_do_update(index_elements=[Model.name], set_={"latest": Model.latest + 1})
        .returning(Model.latest)
    ).scalar_one()
    version = Version(model=name, version=number, lineage=lineage, **stored)
    session.add(version)
    session.flush()
    # No device runs this model yet, so releasing the first version replaces nothing.
    if number == 1:
        set_channel(session, name, STABLE_CHANNEL, number)
    return version


def list_models(session: Session) -> Sequence[Model]:
    return session.scalars(select(Model).order_by(Model.name)).all()


def get_model(session: Session, name: str) -> Model:
    if model := session.get(Model, name):
        return model
    raise MissingError(f"there is no model named {name!r}")


def list_versions(session: Session, name: str) -> Sequence[Version]:
    query = select(Version).where(Version.model == get_model(session, name).name)
    return session.scalars(query.order_by(Version.version)).all()


def get_version(session: Session, name: str, number: int) -> Version:
    query = select(Version).where(Version.model == name, Version.version == number)
    if version := session.scalar(query):
        return version
    raise MissingError(f"the model {get_model(session, name).name!r} has no version {number}")


def get_pullable_version(session: Session, scope: Scope, name: str, number: int) -> Version:
    version = get_version(session, name, number)
    released = select(exists().where(Channel.version_id == version.id))
    if scope != Scope.ADMIN and not session.scalar(released):
        raise ForbiddenError(f"{name}@{number} is on no channel, so only the admin may pull it")
    return version


def resolve_channel(session: Session, scope: Scope, name: str, channel: str) -> Version:
    if channel == LATEST_CHANNEL:
        if scope != Scope.ADMIN:
            raise ForbiddenError(f"only the admin may follow {LATEST_CHANNEL!r}")
        return get_version(session, name, get_model(session, name).latest)
    if row := session.get(Channel, (name, channel)):
        return row.target
    raise MissingError(f"the model {get_model(session, name).name!r} has no channel {channel!r}")


def set_channel(session: Session, name: str, channel: str, number: int) -> Version:
    _require_movable(channel)
    version = get_version(session, name, number)
    session.execute(
        insert(Channel)
        .values(model=name, name=channel, version_id=version.id)
        .on_conflict_do_update(
            index_elements=[Channel.model, Channel.name], set_={"version_id": version.id}
        )
    )
    return version


def delete_channel(session: Session, name: str, channel: str) -> None:
    _require_movable(channel)
    resolve_channel(session, Scope.ADMIN, name, channel)
    session.execute(delete(Channel).where(Channel.model == name, Channel.name == channel))


def _require_movable(channel: str) -> None:
    if channel == LATEST_CHANNEL:
        raise ConflictError(f"{LATEST_CHANNEL!r} always names the newest version")
