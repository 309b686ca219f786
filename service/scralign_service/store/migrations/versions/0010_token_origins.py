"""A token may name the origins whose pages can use it. Those that exist name none."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("origins", sa.JSON(none_as_null=True)))
