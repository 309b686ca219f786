"""Brings the database's tables up to this release."""

from contextlib import nullcontext
from pathlib import Path

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from scralign_service.errors import StartupError
from scralign_service.store.database import lock
from scralign_service.store.scratch import locked


def migrate(engine: sa.Engine) -> None:
    """All or nothing. Of several processes that start at once, one migrates and the rest wait."""
    name = database_name(engine)
    # SQLite's own lock cannot be waited for while a new file changes to WAL mode.
    file_lock = locked(Path(name).parent, wait=True) if engine.name == "sqlite" else nullcontext()
    try:
        with file_lock, engine.connect() as connection:
            _upgrade(connection)
    except alembic.util.CommandError as error:
        raise StartupError(f"{name}: was written by a newer scralign ({error})") from error
    except sa.exc.DatabaseError as error:
        raise StartupError(f"{name}: {error.orig}") from error
    finally:
        engine.dispose()


def require_current(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision != ScriptDirectory.from_config(_config()).get_current_head():
        raise StartupError(
            f"{database_name(engine)}: this release of scralign has not run on it; use the one "
            "that has, or stop the service and copy its data folder"
        )


def database_name(engine: sa.Engine) -> str:
    """Without the password, which a URL may hold in its query too."""
    url = engine.url
    return (
        f"postgresql://{url.host}:{url.port or 5432}/{url.database}"
        if url.host
        else str(url.database)
    )


def _config() -> alembic.config.Config:
    config = alembic.config.Config()
    config.set_main_option("script_location", "scralign_service.store:migrations")
    return config


def _upgrade(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        # SQLite alters a table by replacing it, which its foreign keys would forbid or cascade.
        connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
    lock(connection, "migration")
    config = _config()
    config.attributes["connection"] = connection
    alembic.command.upgrade(config, "head")
    connection.commit()
