"""The state that API processes and workers share: a database and a file store."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Engine
from sqlalchemy.orm import Session, sessionmaker

from scralign_service.settings import Settings
from scralign_service.store.database import create_engine
from scralign_service.store.integrity import manifest_file
from scralign_service.store.migrating import migrate
from scralign_service.store.outages import reporting_outages
from scralign_service.store.pairing import pair
from scralign_service.store.reserve import keep_reserve, make_room
from scralign_service.store.scratch import make_private, process_folder, using_data_folder
from scralign_service.store.sqlite import require_sqlite_file
from scralign_service.store.storage import Storage, open_storage


@dataclass(frozen=True)
class Backend:
    settings: Settings
    engine: Engine
    sessions: sessionmaker[Session]
    storage: Storage
    scratch: Path
    # Set when shutdown begins, so that responses without an end of their own can finish.
    stopping: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield Path(folder)


@contextmanager
def open_backend(settings: Settings) -> Iterator[Backend]:
    """Any number of processes may open the same one, at the same time."""
    with connect_backend(settings) as backend:
        # A backup that is served becomes a data folder, whose files change.
        manifest_file(settings.data_dir).unlink(missing_ok=True)
        migrate(backend.engine)
        pair(backend.sessions, backend.storage)
        require_sqlite_file(backend.engine)
        keep_reserve(settings.data_dir.resolve(), backend.engine)
        yield backend


@contextmanager
def connect_backend(settings: Settings) -> Iterator[Backend]:
    """Leaves the database as it is."""
    with reporting_outages(), ExitStack() as stack:
        with using_data_folder(settings) as folder:
            make_room(folder)
            make_private(settings)
            scratch = stack.enter_context(process_folder(folder / "scralign-scratch"))
            storage = stack.enter_context(open_storage(settings))
        engine = create_engine(settings)
        stack.callback(engine.dispose)
        sessions = sessionmaker(engine, expire_on_commit=False)
        yield Backend(settings, engine, sessions, storage, scratch)
