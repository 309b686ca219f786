"""The state that the API and the worker share, all kept in the data folder."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session, sessionmaker

from scralign_service.database import open_database
from scralign_service.errors import StartupError
from scralign_service.settings import Settings
from scralign_service.storage import Storage


@dataclass(frozen=True)
class Backend:
    settings: Settings
    sessions: sessionmaker[Session]
    storage: Storage
    scratch: Path

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield Path(folder)


@contextmanager
def open_backend(settings: Settings) -> Iterator[Backend]:
    folder = settings.data_dir.resolve()
    scratch = folder / "scralign-scratch"
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A second service would take the first one's running job for an interrupted one.
            lock = stack.enter_context((folder / "service.lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(exist_ok=True)
        except BlockingIOError as error:
            raise StartupError(f"{folder}: another service is using this data folder") from error
        except OSError as error:
            raise StartupError(f"{folder}: cannot be the data folder: {error.strerror}") from error
        engine = open_database(folder / "service.sqlite")
        stack.callback(engine.dispose)
        sessions = sessionmaker(engine, expire_on_commit=False)
        yield Backend(settings, sessions, Storage(folder / "files"), scratch)
