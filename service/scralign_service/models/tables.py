from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, func, select
from sqlalchemy.orm import Mapped, column_property, mapped_column, relationship

from scralign_service.store.database import Table, now

METADATA = "metadata"


class Version(Table):
    """A deleted version keeps its row, so that its number and its job are never used again."""

    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("model", "version"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(ForeignKey("models.name"))
    version: Mapped[int]
    sha256: Mapped[str]
    size_bytes: Mapped[int]
    worst_fits_sha256: Mapped[str | None]
    needed_runtime: Mapped[str]
    job_id: Mapped[str | None] = mapped_column(unique=True)
    # An uploaded file can put megabytes into these, so they are loaded only when they are read.
    licence: Mapped[str | None] = mapped_column(deferred_group=METADATA)
    lineage: Mapped[dict[str, Any]] = mapped_column(deferred_group=METADATA)
    report: Mapped[dict[str, Any]] = mapped_column(deferred_group=METADATA)
    created_at: Mapped[datetime] = mapped_column(default=now)
    # When a promotion last put it on a channel while it was on none. Votes count from then.
    released_at: Mapped[datetime | None]
    deleted_at: Mapped[datetime | None]
    # When a deleted version's files are to go; None once they have.
    purge_at: Mapped[datetime | None]


class Model(Table):
    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_number: Mapped[int]
    # The sequence of the `latest` channel. No other channel of the model has a higher one.
    sequence: Mapped[int] = mapped_column(BigInteger)

    latest: Mapped[int] = column_property(
        select(func.max(Version.version))
        .where(Version.model == name, Version.deleted_at.is_(None))
        .correlate_except(Version)
        .scalar_subquery()
    )
    channel_rows: Mapped[list["Channel"]] = relationship(
        lazy="selectin", order_by="Channel.name", viewonly=True
    )

    @property
    def channels(self) -> dict[str, int]:
        return {channel.name: channel.target.version for channel in self.channel_rows}


class Channel(Table):
    """Points at its target. During a roll-out, `percent` of the devices get the candidate."""

    __tablename__ = "channels"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("versions.id"))
    candidate_id: Mapped[int | None] = mapped_column(ForeignKey("versions.id"))
    percent: Mapped[int] = mapped_column(default=0)
    halt_on_regression: Mapped[bool] = mapped_column(default=False)
    sequence: Mapped[int] = mapped_column(BigInteger)

    target: Mapped[Version] = relationship(foreign_keys=version_id, lazy="joined")
    candidate: Mapped[Version | None] = relationship(foreign_keys=candidate_id, lazy="joined")


class Action(StrEnum):
    PROMOTE = "promote"
    STAGE = "stage"
    HALT = "halt"
    ROLLBACK = "rollback"
    DELETE = "delete"


class ChannelEvent(Table):
    """A change, and the channel as it was afterwards."""

    __tablename__ = "channel_events"
    __table_args__ = (Index(None, "model", "channel", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(ForeignKey("models.name"))
    channel: Mapped[str]
    action: Mapped[str]
    version: Mapped[int | None]
    rollout_version: Mapped[int | None]
    percent: Mapped[int | None]
    actor: Mapped[str]
    reason: Mapped[str]
    forced: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)


class SigningKey(Table):
    """One row, so that all API processes sign alike and a backup holds the key."""

    __tablename__ = "signing_keys"

    id: Mapped[int] = mapped_column(primary_key=True)
    private_key: Mapped[str]
