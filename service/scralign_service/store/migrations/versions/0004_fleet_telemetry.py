"""Telemetry by device and at several resolutions. Each stored day becomes one arrival."""

import calendar
import struct
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# Positions in a packed tally.
_FRAMES, _FRAME_NS, _FIRST_BUCKET = 1, 2, 32
_OLD_LABELS = ("version_id", "device_type", "kernel_target", "runtime_version")


def upgrade() -> None:
    _widen_series()
    arrivals = _create_tally_tables()
    _create_device_tables()
    _move_days(arrivals)
    op.drop_table("telemetry_days")
    if op.get_bind().dialect.name == "postgresql":
        _tune_for_rewriting()


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _widen_series() -> None:
    with op.batch_alter_table(
        "telemetry_series", table_kwargs={"sqlite_autoincrement": True}
    ) as table:
        table.add_column(
            sa.Column("optimised", sa.Boolean(), nullable=False, server_default=sa.true())
        )
        table.add_column(
            sa.Column("simulated", sa.Boolean(), nullable=False, server_default=sa.false())
        )
        table.add_column(
            sa.Column("first_seen", sa.BigInteger(), nullable=False, server_default="0")
        )
        table.drop_constraint("uq_telemetry_series_version_id", type_="unique")
        table.create_unique_constraint(
            "uq_telemetry_series_version_id", [*_OLD_LABELS, "optimised", "simulated"]
        )


def _of_series(table: str) -> tuple[sa.Column[Any], sa.ForeignKeyConstraint]:
    return _required("series_id", sa.Integer()), sa.ForeignKeyConstraint(
        ["series_id"], ["telemetry_series.id"], name=f"fk_{table}_series_id", ondelete="CASCADE"
    )


def _create_tally_tables() -> sa.Table:
    op.create_table(
        "telemetry_slots",
        *_of_series("telemetry_slots"),
        _required("seconds", sa.BigInteger()),
        _required("start", sa.BigInteger()),
        _required("tally", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("series_id", "seconds", "start", name="pk_telemetry_slots"),
    )
    arrivals = op.create_table(
        "telemetry_arrivals",
        _required("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite")),
        *_of_series("telemetry_arrivals"),
        _required("time", sa.BigInteger()),
        _required("seen_before", sa.BigInteger()),
        _required("tally", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id", name="pk_telemetry_arrivals"),
    )
    op.create_index("ix_telemetry_arrivals_series_id", "telemetry_arrivals", ["series_id"])
    return arrivals


def _create_device_tables() -> None:
    op.create_table(
        "telemetry_devices",
        _required("installation", sa.String()),
        _required("model", sa.String()),
        _required("series_id", sa.Integer()),
        _required("last_seen", sa.BigInteger()),
        sa.Column("spell_start", sa.BigInteger()),
        sa.Column("spell_fps", sa.Double()),
        _required("spell_number", sa.BigInteger()),
        _required("first_seen", sa.BigInteger()),
        _required("batches", sa.BigInteger()),
        sa.Column("os", sa.String()),
        sa.Column("thermal_state", sa.String()),
        _required("notes", sa.JSON()),
        _required("recent_ids", sa.LargeBinary()),
        _required("spell_tally", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("installation", "model", name="pk_telemetry_devices"),
    )
    op.create_table(
        "telemetry_spells",
        _required("installation", sa.String()),
        _required("model", sa.String()),
        _required("place", sa.Integer()),
        _required("time", sa.BigInteger()),
        _required("version", sa.Integer()),
        _required("frames", sa.BigInteger()),
        _required("fps", sa.Double()),
        sa.Column("delivered_fps", sa.Double()),
        *(_required(name, sa.Double()) for name in ("p50_us", "p95_us", "p99_us")),
        sa.PrimaryKeyConstraint("installation", "model", "place", name="pk_telemetry_spells"),
    )
    op.create_table(
        "telemetry_census",
        sa.Column("id", sa.Integer(), nullable=False, autoincrement=False),
        _required("devices", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="pk_telemetry_census"),
    )


def _tune_for_rewriting() -> None:
    """Tallies stay in their rows uncompressed, and a row's next version fits in the same page."""
    op.execute("ALTER TABLE telemetry_arrivals SET (toast_tuple_target = 8160)")
    for table in ("telemetry_slots", "telemetry_devices"):
        op.execute(f"ALTER TABLE {table} SET (toast_tuple_target = 8160, fillfactor = 80)")


def _move_days(arrivals: sa.Table) -> None:
    connection = op.get_bind()
    days = sa.text("SELECT series_id, day, total_ns, bucket_counts FROM telemetry_days").columns(
        day=sa.Date(), bucket_counts=sa.JSON()
    )
    for series_id, day, total_ns, buckets in connection.execute(days):
        time = calendar.timegm(day.timetuple())
        entries = [(_FRAMES, sum(buckets.values())), (_FRAME_NS, total_ns)]
        entries += [(_FIRST_BUCKET + int(index), count) for index, count in buckets.items()]
        tally = b"".join(struct.pack("<Hd", *entry) for entry in entries)
        row = {"series_id": series_id, "time": time, "seen_before": time, "tally": tally}
        connection.execute(arrivals.insert(), row)
    op.execute(
        "UPDATE telemetry_series SET first_seen = COALESCE((SELECT min(time)"
        " FROM telemetry_arrivals WHERE series_id = telemetry_series.id), 0)"
    )
