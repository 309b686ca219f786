"""A file that keeps some of the disk for starting, deleting and rolling back once it is full."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

RESERVE_BYTES = 32 * 2**20

# What an admin changes in an emergency. Only writes to these tables get room from the reserve.
_URGENT_TABLES = {
    *("models", "versions", "channels", "channel_events"),
    *("snapshots", "tokens", "orphaned_files"),
}
# New rows of these would use that room up.
_BULKY_TABLES = ("telemetry_", "snapshots")


def keep_reserve(folder: Path, engine: sa.Engine) -> None:
    """From now on, for the data folder and for the SQLite database in it."""

    def before_statement(*, context: Any, **_: object) -> None:
        if context and context.is_crud:
            table = context.compiled.dml_compile_state.dml_table.name
            if context.isinsert and table.startswith(_BULKY_TABLES):
                require_room(folder)
            elif table in _URGENT_TABLES:
                make_room(folder)

    with suppress(OSError):
        _file(folder).touch(0o600)
        require_room(folder)
    if engine.name == "sqlite":
        sa.event.listen(engine, "before_cursor_execute", before_statement, named=True)


def make_room(folder: Path) -> None:
    """Gives up half at a time, since whatever filled the disk may take that too."""
    with suppress(OSError):
        half = _file(folder).stat().st_size // 2
        if shutil.disk_usage(folder).free < half:
            os.truncate(_file(folder), half)


def require_room(folder: Path) -> None:
    """Raises as a full disk does, unless there is room beyond the reserve. Fills that again."""
    disk, file = shutil.disk_usage(folder), _file(folder)
    size = min(RESERVE_BYTES, disk.total // 8)
    lacking = max(0, size - file.stat().st_size) if file.exists() else 0
    if disk.free < lacking + size // 2:
        raise OSError(errno.ENOSPC, f"under {(lacking + size // 2) / 2**20:.0f} MiB is free")
    if lacking:
        with file.open("ab") as reserve:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(reserve.fileno(), 0, size)
            else:  # macOS
                reserve.write(bytes(lacking))


def _file(folder: Path) -> Path:
    return folder / "scralign-reserve"
