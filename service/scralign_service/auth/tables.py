from datetime import datetime
from enum import StrEnum

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from scralign_service.store.database import Table, new_id, now


class Scope(StrEnum):
    ADMIN = "admin"
    READ = "read"
    DEVICE = "device"
    DASHBOARD = "dashboard"


class Token(Table):
    __tablename__ = "tokens"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    scope: Mapped[str]
    # Secrets are 256 random bits, so a slow password hash would add nothing.
    secret_sha256: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]
    # The one model that a device token is for, which need not exist yet. None means every model.
    model: Mapped[str | None]
    # The channels that a device token may follow. None means every channel.
    channels: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    # The other origins whose pages may use it. None means only those of the settings.
    origins: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))


class Login(Table):
    """A dashboard session. It ends with the token that began it."""

    __tablename__ = "logins"

    secret_sha256: Mapped[str] = mapped_column(primary_key=True)
    # None for the admin token of the settings, which has no row.
    token_id: Mapped[str | None] = mapped_column(ForeignKey("tokens.id", ondelete="CASCADE"))
    expires_at: Mapped[datetime]
