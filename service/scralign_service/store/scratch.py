"""The data folder, and scratch folders that processes do not share and a kill does not leak."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from scralign_service.errors import StartupError
from scralign_service.settings import Settings
from scralign_service.store.database import sqlite_file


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
def process_folder(parent: Path) -> Iterator[Path]:
    """A new folder in `parent`, from which those of dead processes are first removed."""
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with locked(parent, wait=True):
            for other in parent.iterdir():
                with suppress(BlockingIOError, FileNotFoundError), locked(other):
                    shutil.rmtree(other) if other.is_dir() else other.unlink()
            folder = Path(tempfile.mkdtemp(dir=parent))
            stack.enter_context(locked(folder))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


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
                (folder / "service.lock").touch()
                stack.enter_context(locked(folder / "service.lock"))
                # It holds the signing key, and a folder that the user made may be open to all.
                sqlite_file(folder).touch()
                for file in folder.glob("service.sqlite*"):
                    file.chmod(0o600)
        yield
