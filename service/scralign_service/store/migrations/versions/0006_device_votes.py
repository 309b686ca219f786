"""Plain names for a device's latest usage period."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for part in ("start", "fps", "number", "tally"):
        op.alter_column("telemetry_devices", f"spell_{part}", new_column_name=f"period_{part}")
