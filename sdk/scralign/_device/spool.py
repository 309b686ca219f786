"""One model's batches that wait to be sent, in a folder that processes share."""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import filelock

from scralign._errors import UnreachableError
from scralign._protocol import protocol
from scralign._whole_files import write_whole

MAX_BATCHES = protocol.MAX_SPOOLED_BATCHES

logger = logging.getLogger("scralign")


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The batch that may have arrived already. It goes first, even if the clock has jumped.
        self._sending = folder / "sending"
        self._unwritten: deque[bytes] = deque(maxlen=MAX_BATCHES)

    def add(self, batch: bytes) -> None:
        name = f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.json"
        try:
            write_whole(self._folder / name, [batch])
        except OSError as error:
            logger.info("scralign: timings stay in memory: %s", error)
            self._unwritten.append(batch)
        with suppress(OSError):
            for oldest in self._waiting()[:-MAX_BATCHES]:
                oldest.unlink(missing_ok=True)

    def drain(self, send: Callable[[bytes], None], lock_timeout: float) -> None:
        """Oldest first. If `send` raises, that batch is the first of the next drain."""
        try:
            with filelock.FileLock(self._folder / "lock", lock_timeout):
                self._drain_folder(send)
        except filelock.Timeout:
            raise UnreachableError(
                "another process is still sending this cache's timings"
            ) from None
        except OSError as error:
            logger.info("scralign: the spool cannot be used: %s", error)
        while self._unwritten:
            send(self._unwritten[0])
            self._unwritten.popleft()

    def _drain_folder(self, send: Callable[[bytes], None]) -> None:
        for file in (self._sending, *self._waiting()):
            with suppress(FileNotFoundError):  # nothing was under way, or it was pushed out
                send(file.replace(self._sending).read_bytes())
                self._sending.unlink()

    def _waiting(self) -> list[Path]:
        return sorted(self._folder.glob("*.json"), key=lambda file: file.name)
