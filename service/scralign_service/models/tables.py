from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scralign_service.database import Table, now


class Model(Table):
    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    latest: Mapped[int]

    channel_rows: Mapped[list["Channel"]] = relationship(lazy="selectin", order_by="Channel.name")

    @property
    def channels(self) -> dict[str, int]:
        return {channel.name: channel.target.version for channel in self.channel_rows}


class Version(Table):
    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("model", "version"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(ForeignKey("models.name"))
    version: Mapped[int]
    sha256: Mapped[str]
    size_bytes: Mapped[int]
    worst_fits_sha256: Mapped[str]
    lineage: Mapped[dict[str, Any]]
    report: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Channel(Table):
    __tablename__ = "channels"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("versions.id"))

    target: Mapped[Version] = relationship(lazy="joined")
