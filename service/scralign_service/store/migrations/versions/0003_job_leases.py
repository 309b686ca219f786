"""Jobs get leases, logs and curves. Data sets get their reports, and can be deleted."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    column: sa.Column[Any]
    for column in (
        sa.Column("kind", sa.String(), nullable=False, server_default="training"),
        sa.Column("idempotency_key", sa.String()),
        sa.Column("request_sha256", sa.String()),
        sa.Column("step", sa.String()),
        sa.Column("steps", sa.JSON(), nullable=False, server_default="[]"),
        sa.Column("curves", sa.JSON(), nullable=False, server_default="[]"),
        sa.Column("seconds_left", sa.Double()),
        sa.Column("started_at", sa.DateTime()),
        sa.Column("worker", sa.String()),
        sa.Column("attempt", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("heartbeats", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("crashes", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("interruptions", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("retry_at", sa.DateTime()),
        sa.Column("result", sa.JSON()),
    ):
        op.add_column("jobs", column)
    op.create_index("ix_jobs_idempotency_key", "jobs", ["idempotency_key"], unique=True)
    # The first release kept no checkpoints, so what it was running starts again.
    op.execute(
        "UPDATE jobs SET state = 'queued', progress = 0, message = 'Waiting for a worker'"
        " WHERE state = 'running'"
    )
    op.create_table(
        "job_log",
        sa.Column("job_id", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_job_log_job_id"),
        sa.PrimaryKeyConstraint("job_id", "number", name="pk_job_log"),
    )

    for column in (
        sa.Column("errors", sa.Integer()),
        sa.Column("warnings", sa.Integer()),
        sa.Column("report", sa.JSON()),
        sa.Column("contact_sheet", sa.LargeBinary()),
        sa.Column("deleted_at", sa.DateTime()),
        sa.Column("purged_at", sa.DateTime()),
    ):
        op.add_column("snapshots", column)
    op.create_index("ix_snapshots_sha256", "snapshots", ["sha256"])
