"""SQLite in WAL mode, with checkpoints that cannot overlap a commit.

Before 3.51.3, a checkpoint that starts while another connection's commit resets the WAL can lose
that commit (https://sqlite.org/wal.html#walresetbug). Automatic checkpoints take no write lock,
and the stricter modes go on without it when it is busy. So they are off, and a second connection
holds the write lock around each checkpoint of ours. That of the last connection to close is safe.
"""

import sqlite3
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.pool import ConnectionPoolEntry

from scralign_service.errors import DatabaseAbsentError

MAX_WAL_BYTES = 4 * 2**20

_PRAGMAS = (
    "wal_autocheckpoint=0",
    "journal_mode=WAL",
    f"journal_size_limit={MAX_WAL_BYTES}",  # so that a longer file is one that needs a checkpoint
    "synchronous=FULL",
    "fullfsync=ON",  # macOS's plain fsync leaves the data in the drive's cache
    "foreign_keys=ON",
)


def configure_sqlite(engine: sa.Engine) -> None:
    sa.event.listen(engine, "connect", _set_pragmas)
    sa.event.listen(engine, "checkin", partial(_checkpoint_if_due, Path(str(engine.url.database))))


def require_sqlite_file(engine: sa.Engine) -> None:
    """From now on. SQLite would go on writing to a deleted file, or would begin an empty one."""

    def check(*_: object) -> None:
        if not Path(str(engine.url.database)).exists():
            raise DatabaseAbsentError(f"{engine.url.database}: is missing")

    if engine.name == "sqlite":
        sa.event.listen(engine, "do_connect", check)
        sa.event.listen(engine, "checkout", check)


def _set_pragmas(connection: sqlite3.Connection, _entry: ConnectionPoolEntry) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _checkpoint_if_due(
    file: Path, connection: sqlite3.Connection | None, entry: ConnectionPoolEntry
) -> None:
    """After a write. If the lock is busy or the disk full, the next writer tries again."""
    if not connection or connection.total_changes == entry.info.get("changes", 0):
        return
    entry.info["changes"] = connection.total_changes
    with suppress(OSError, sqlite3.OperationalError):
        if Path(f"{file}-wal").stat().st_size > MAX_WAL_BYTES:
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", 0.1, uri=True)) as holder:
                holder.execute("BEGIN IMMEDIATE")
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
