from datetime import datetime

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from scralign_service.database import Table, now


class Snapshot(Table):
    """One upload. A name means its newest snapshot; jobs and versions hold the hash."""

    __tablename__ = "snapshots"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(index=True)
    sha256: Mapped[str]
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    images: Mapped[int]
    faces: Mapped[int]
    points: Mapped[int | None]
    licence: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
