"""The database: SQLite or PostgreSQL behind one engine, and what all tables share."""

import json
import sqlite3
import uuid
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, Session

from scralign_service.errors import StartupError
from scralign_service.settings import Settings
from scralign_service.store.sqlite import configure_sqlite

LOCK_WAIT_SECONDS = 30
CONNECT_SECONDS = 5
MAX_CONNECTIONS = 40
# Execution options for a query that returns many bytes, which PostgreSQL would spell out in hex.
BULKY = {"binary_results": True}
_BINARY_FORMAT = 1  # libpq's; importing psycopg for it would slow a start on SQLite


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid.uuid4().hex


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite drops a time's zone, so it is put back on reading."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Table(DeclarativeBase):
    # A later migration can only alter a constraint that has a name.
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcDateTime, dict[str, Any]: sa.JSON}


def upsert(
    connection: Session | sa.Connection, table: type[Table] | sa.Table
) -> postgresql.Insert | sqlite.Insert:
    """An insert that has the `on_conflict_` methods."""
    bind = connection.get_bind() if isinstance(connection, Session) else connection
    return sqlite.insert(table) if bind.dialect.name == "sqlite" else postgresql.insert(table)


def lock(session: Session | sa.Connection, name: str) -> None:
    """Keep out every other holder of this name, in any process, until the transaction ends."""
    connection = session.connection() if isinstance(session, Session) else session
    driver = connection.connection.driver_connection
    if not isinstance(driver, sqlite3.Connection):
        key = sa.literal(zlib.crc32(name.encode()), sa.BigInteger)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))
    # sqlite3 begins a transaction only to write, so one that has begun holds the one write lock.
    elif not driver.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def sqlite_url(file: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(file))


def sqlite_file(data_dir: Path) -> Path:
    return data_dir.resolve() / "service.sqlite"


def create_engine(settings: Settings) -> sa.Engine:
    if settings.database_url:
        return _postgresql_engine(settings.database_url.get_secret_value())
    engine = sa.create_engine(
        sqlite_url(sqlite_file(settings.data_dir)),
        connect_args={"timeout": LOCK_WAIT_SECONDS},
        max_overflow=-1,
        hide_parameters=True,
        json_serializer=_strict_json,
    )
    configure_sqlite(engine)
    return engine


def _strict_json(value: object) -> str:
    """PostgreSQL refuses NaN and infinity, which a report may hold; they become null."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def _postgresql_engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address).set(drivername="postgresql+psycopg")
    except (sa.exc.ArgumentError, ValueError):
        raise StartupError(
            "database_url: write it as postgresql://USER:PASSWORD@HOST/NAME"
        ) from None
    if "@" in (url.host or ""):
        raise StartupError("database_url: write an @ in the password as %40")
    engine = sa.create_engine(
        url,
        connect_args={
            "connect_timeout": CONNECT_SECONDS,
            # Otherwise a server that vanishes blocks each open connection for 15 minutes.
            "tcp_user_timeout": 10_000,
            # Behind a pooler such as PgBouncer, each transaction may get another server session.
            "prepare_threshold": None,
        },
        pool_size=MAX_CONNECTIONS // 4,
        max_overflow=MAX_CONNECTIONS - MAX_CONNECTIONS // 4,
        pool_pre_ping=True,
        hide_parameters=True,
        json_serializer=_strict_json,
    )
    sa.event.listen(engine, "begin", _limit_idle_time)
    sa.event.listen(engine, "do_execute", _choose_result_format)
    return engine


def _choose_result_format(cursor: Any, _statement: str, _parameters: object, context: Any) -> None:
    if context and context.execution_options.get("binary_results"):
        cursor.format = _BINARY_FORMAT


def _limit_idle_time(connection: sa.Connection) -> None:
    """A frozen process must not hold a lock for ever. LOCAL, since a pooler shares sessions."""
    timeout = f"idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s'"
    connection.exec_driver_sql(f"SET LOCAL {timeout}", execution_options={"stream_results": False})
