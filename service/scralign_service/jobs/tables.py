from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scralign_service.database import Table, new_id, now
from scralign_service.datasets.tables import Snapshot


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Job(Table):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    model: Mapped[str]
    recipe: Mapped[dict[str, Any]]
    dataset_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"))
    validation_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))
    backgrounds_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))
    state: Mapped[str] = mapped_column(default=State.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="Waiting for the worker")
    error: Mapped[str | None]
    version: Mapped[int | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]

    dataset: Mapped[Snapshot] = relationship(foreign_keys=dataset_id, lazy="joined")
    validation: Mapped[Snapshot | None] = relationship(foreign_keys=validation_id, lazy="joined")
    backgrounds: Mapped[Snapshot | None] = relationship(foreign_keys=backgrounds_id, lazy="joined")
