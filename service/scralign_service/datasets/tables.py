from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, true
from sqlalchemy.orm import Mapped, mapped_column

from scralign_service.store.database import Table, now


class Snapshot(Table):
    """One upload. A name means its newest snapshot; jobs and versions hold the hash."""

    __tablename__ = "snapshots"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(index=True)
    sha256: Mapped[str] = mapped_column(index=True)
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    images: Mapped[int]
    faces: Mapped[int]
    points: Mapped[int | None]
    licence: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)

    # 0.1.0 and 0.2.0 stored a zip as it came. It is looked through before its first download.
    may_hold_hidden_files: Mapped[bool] = mapped_column(default=False, server_default=true())

    # The first release made no report, so its uploads get one when it is first asked for.
    errors: Mapped[int | None]
    warnings: Mapped[int | None]
    report: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    contact_sheet: Mapped[bytes | None] = mapped_column(deferred=True)

    # The row outlives its files, since jobs refer to it.
    deleted_at: Mapped[datetime | None]
    purged_at: Mapped[datetime | None]


LIVE = Snapshot.deleted_at.is_(None)
