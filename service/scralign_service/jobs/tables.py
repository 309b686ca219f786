from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from scralign_service.datasets.tables import Snapshot
from scralign_service.store.database import Table, new_id, now

BUNDLED = "bundled"


class Kind(StrEnum):
    TRAINING = "training"
    EVALUATION = "evaluation"


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Job(Table):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    kind: Mapped[str]
    model: Mapped[str]
    recipe: Mapped[dict[str, Any]]
    dataset_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"))
    validation_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))
    backgrounds_id: Mapped[int | None] = mapped_column(ForeignKey("snapshots.id"))
    start_from: Mapped[dict[str, Any] | None]
    """The `model`, `version` and `sha256` of what it fine-tunes. The bundled one has no version."""
    idempotency_key: Mapped[str | None] = mapped_column(index=True, unique=True)
    request_sha256: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)

    state: Mapped[str] = mapped_column(default=State.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="Waiting for a worker")
    step: Mapped[str | None]
    steps: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    curves: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, deferred=True)
    seconds_left: Mapped[float | None]
    started_at: Mapped[datetime | None]

    worker: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)
    heartbeats: Mapped[int] = mapped_column(default=0)
    # Both count from the last saved stage.
    crashes: Mapped[int] = mapped_column(default=0)
    interruptions: Mapped[int] = mapped_column(default=0)
    retry_at: Mapped[datetime | None]

    error: Mapped[str | None]
    version: Mapped[int | None]
    result: Mapped[dict[str, Any] | None]
    finished_at: Mapped[datetime | None]

    dataset: Mapped[Snapshot] = relationship(foreign_keys=dataset_id, lazy="joined")
    validation: Mapped[Snapshot | None] = relationship(foreign_keys=validation_id, lazy="joined")
    backgrounds: Mapped[Snapshot | None] = relationship(foreign_keys=backgrounds_id, lazy="joined")
    further_datasets: Mapped[list["FurtherDataset"]] = relationship(
        order_by="FurtherDataset.position", lazy="selectin"
    )

    @property
    def datasets(self) -> list[Snapshot]:
        return [self.dataset, *(each.snapshot for each in self.further_datasets)]

    @property
    def snapshots(self) -> dict[str, Snapshot]:
        """By role: "dataset", "dataset-2" and so on, "validation" and "backgrounds"."""
        further = {f"dataset-{each.position}": each.snapshot for each in self.further_datasets}
        others = {"validation": self.validation, "backgrounds": self.backgrounds}
        given = {role: snapshot for role, snapshot in others.items() if snapshot}
        return {"dataset": self.dataset} | further | given


class FurtherDataset(Table):
    __tablename__ = "job_datasets"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    """From 2, since the job's own row has the first."""
    snapshot_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"))
    snapshot: Mapped[Snapshot] = relationship(lazy="joined")


class LogLine(Table):
    __tablename__ = "job_log"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    text: Mapped[str]


UNFINISHED = Job.state.in_([State.QUEUED, State.RUNNING])
