"""Until now, an upload's zip was stored as it came, with any hidden files."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "snapshots",
        sa.Column("may_hold_hidden_files", sa.Boolean, nullable=False, server_default=sa.true()),
    )
