"""Device tokens name their channels. Those that exist keep every channel."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("channels", sa.JSON(none_as_null=True)))
