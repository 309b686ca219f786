"""The database: its engine, its migration at start, and what all tables share."""

import sqlite3
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase

from scralign_service.errors import StartupError

LOCK_WAIT_SECONDS = 30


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


def sqlite_url(file: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(file))


def open_database(file: Path) -> sa.Engine:
    """Open or create the database, and bring its tables up to this release.

    A transaction takes SQLite's one write lock at its first write. So a change that depends on
    what it reads writes first, and no other writer can then come between.
    """
    # An unbounded pool: a request that waits for a connection holds a thread that the
    # connections' owners need in order to finish.
    engine = sa.create_engine(
        sqlite_url(file), connect_args={"timeout": LOCK_WAIT_SECONDS}, max_overflow=-1
    )
    sa.event.listen(engine, "connect", _configure_connection)
    try:
        _migrate(engine)
    except alembic.util.CommandError as error:
        raise StartupError(f"{file}: was written by a newer scralign ({error})") from error
    except sa.exc.DatabaseError as error:
        raise StartupError(f"{file}: {error.orig}") from error
    return engine


def _configure_connection(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")


def _migrate(engine: sa.Engine) -> None:
    config = alembic.config.Config()
    config.set_main_option("script_location", "scralign_service:migrations")
    with engine.begin() as connection:
        # sqlite3 opens no transaction for CREATE TABLE, so a crash would leave half a schema.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        alembic.command.upgrade(config, "head")
