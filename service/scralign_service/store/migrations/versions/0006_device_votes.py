"""Devices vote on versions and have names, and a promotion can be forced."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for part in ("start", "fps", "number", "tally"):
        op.alter_column("telemetry_devices", f"spell_{part}", new_column_name=f"period_{part}")
    op.add_column("telemetry_devices", sa.Column("device_name", sa.String()))
    op.add_column(
        "telemetry_devices",
        sa.Column("frames_since_face", sa.BigInteger(), nullable=False, server_default="0"),
    )
    op.add_column("versions", sa.Column("released_at", sa.DateTime()))
    op.add_column(
        "channel_events",
        sa.Column("forced", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    columns: dict[str, Any] = {
        "version_id": sa.Integer(),
        "installation": sa.String(),
        "device_type": sa.String(),
        "simulated": sa.Boolean(),
        "release": sa.Double(),
        "kind": sa.String(),
        "failed": sa.Boolean(),
        "time": sa.BigInteger(),
        "summaries": sa.LargeBinary(),
    }
    op.create_table(
        "telemetry_votes",
        *(sa.Column(name, kind, nullable=False) for name, kind in columns.items()),
        sa.PrimaryKeyConstraint("version_id", "installation", name="pk_telemetry_votes"),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name="fk_telemetry_votes_version_id"
        ),
    )
    op.create_index(
        "ix_telemetry_votes_version_id",
        "telemetry_votes",
        ["version_id", "device_type", "simulated", "kind", "release"],
    )
