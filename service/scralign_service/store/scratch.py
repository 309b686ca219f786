"""The data folder, and scratch folders that processes do not share and a kill does not leak."""

import fcntl
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from scralign_service.errors import StartupError
from scralign_service.settings import Settings
from scralign_service.store.database import sqlite_file
from scralign_service.store.reserve import make_room

# The folder itself may be the user's, with other things in it. The first release had a queue.
_OWN_ENTRIES = (
    *("service.sqlite*", "service.lock", "queue.sqlite*", "admin-token"),
    *("files", "workers", "scralign-scratch"),
)

logger = logging.getLogger(__name__)


@contextmanager
def locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Raises BlockingIOError if another holds it. A lock ends with its process."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def process_folder(parent: Path, prefix: str = "") -> Iterator[Path]:
    """A new private folder in `parent`, from which those of dead processes are first removed."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    remove_abandoned(parent, prefix)
    with ExitStack() as stack:
        with locked(parent, wait=True):
            folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
            stack.enter_context(locked(folder))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def remove_abandoned(parent: Path, prefix: str = "") -> None:
    with locked(parent, wait=True):
        for other in parent.glob(f"{prefix}*"):
            with suppress(BlockingIOError, FileNotFoundError, PermissionError), locked(other):
                shutil.rmtree(other) if other.is_dir() else other.unlink()


def make_private(settings: Settings) -> None:
    """Closes to other users what is in the data folder, and the database that is about to be."""
    folder = settings.data_dir.resolve()
    if not settings.database_url and not sqlite_file(folder).exists():
        sqlite_file(folder).touch(0o600)
    for pattern in _OWN_ENTRIES:
        for entry in folder.glob(pattern):
            try:
                if entry.stat().st_mode & 0o077:
                    # The folder comes last, so that the next start goes on after a kill.
                    for path in (*entry.rglob("*"), entry):
                        _close_to_others(path)
            except FileNotFoundError:
                continue
            except OSError as error:
                logger.warning("%s: cannot be made private: %s", entry, error.strerror)


def _close_to_others(path: Path) -> None:
    with suppress(FileNotFoundError):
        path.chmod(path.stat().st_mode & 0o700)


@contextmanager
def using_data_folder(settings: Settings) -> Iterator[Path]:
    folder = settings.data_dir.resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield folder
    except BlockingIOError as error:
        raise StartupError(f"{folder}: another service is using this data folder") from error
    except OSError as error:
        raise StartupError(f"{folder}: cannot be the data folder: {error.strerror}") from error


@contextmanager
def claim_data_folder(settings: Settings) -> Iterator[None]:
    """One service for each SQLite file, so that none migrates it under an older one."""
    with ExitStack() as stack:
        if not settings.database_url:
            with using_data_folder(settings) as folder:
                make_room(folder)
                (folder / "service.lock").touch(0o600)
                stack.enter_context(locked(folder / "service.lock"))
        yield
