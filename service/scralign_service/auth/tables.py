from datetime import datetime
from enum import StrEnum

from sqlalchemy.orm import Mapped, mapped_column

from scralign_service.database import Table, new_id, now


class Scope(StrEnum):
    ADMIN = "admin"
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
