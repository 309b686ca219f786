"""Roll-outs, channel history, signing, deletion, tokens tied to a model, and logins."""

import json
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _extend_tokens()
    _extend_versions()
    _extend_channels()
    _start_history()
    op.create_table(
        "signing_keys",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("private_key", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_signing_keys"),
    )
    op.create_table(
        "pairings",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("has_file", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_pairings"),
    )


def _extend_tokens() -> None:
    op.add_column("tokens", sa.Column("model", sa.String()))
    op.create_table(
        "logins",
        sa.Column("secret_sha256", sa.String(), nullable=False),
        sa.Column("token_id", sa.String()),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("secret_sha256", name="pk_logins"),
        sa.ForeignKeyConstraint(
            ["token_id"], ["tokens.id"], name="fk_logins_token_id", ondelete="CASCADE"
        ),
    )


def _extend_versions() -> None:
    op.alter_column("models", "latest", new_column_name="last_number")
    op.add_column("models", _sequence_column())
    with op.batch_alter_table("versions") as table:
        table.alter_column("worst_fits_sha256", nullable=True)
        table.add_column(
            sa.Column("needed_runtime", sa.String(), nullable=False, server_default="0.1.0")
        )
        table.add_column(sa.Column("licence", sa.String()))
        table.add_column(sa.Column("job_id", sa.String()))
        table.add_column(sa.Column("deleted_at", sa.DateTime()))
        table.add_column(sa.Column("purge_at", sa.DateTime()))
        table.create_unique_constraint("uq_versions_job_id", ["job_id"])
    jobs = sa.text(
        "SELECT jobs.id, model, version, recipe, licence FROM jobs "
        "JOIN snapshots ON snapshots.id = dataset_id"
    )
    fill = sa.text(
        "UPDATE versions SET job_id = :id, licence = :licence "
        "WHERE model = :model AND version = :version"
    )
    for job in op.get_bind().execute(jobs).mappings().all():
        licence = json.loads(job["recipe"]).get("settings", {}).get("licence") or job["licence"]
        op.get_bind().execute(fill, {**job, "licence": licence})


def _extend_channels() -> None:
    with op.batch_alter_table("channels") as table:
        table.add_column(sa.Column("candidate_id", sa.Integer()))
        table.add_column(sa.Column("percent", sa.Integer(), nullable=False, server_default="0"))
        table.add_column(
            sa.Column("halt_on_regression", sa.Boolean(), nullable=False, server_default=sa.false())
        )
        table.add_column(_sequence_column())
        table.create_foreign_key("fk_channels_candidate_id", "versions", ["candidate_id"], ["id"])


def _start_history() -> None:
    op.create_table(
        "channel_events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("channel", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("rollout_version", sa.Integer()),
        sa.Column("percent", sa.Integer()),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_channel_events"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], name="fk_channel_events_model"),
    )
    op.create_index("ix_channel_events_model", "channel_events", ["model", "channel", "id"])
    op.execute(
        sa.text(
            "INSERT INTO channel_events "
            "(model, channel, action, version, actor, reason, created_at) "
            "SELECT channels.model, name, 'promote', version, 'service', "
            "'where the channel stood when its history began', :now "
            "FROM channels JOIN versions ON versions.id = version_id"
        ).bindparams(now=datetime.now(UTC).replace(tzinfo=None))
    )


def _sequence_column() -> sa.Column[int]:
    return sa.Column("sequence", sa.BigInteger(), nullable=False, server_default="0")
