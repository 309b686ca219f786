"""Moves what aligners record into the spool, and from there to the service, off their threads."""

import atexit
import logging
import multiprocessing.util
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scralign import _runtime
from scralign._aligner import Aligner
from scralign._connection import Connection
from scralign._device.description import Installation, operating_system, thermal_state
from scralign._device.periodic import PeriodicTask
from scralign._device.spool import Spool
from scralign._errors import AccessError, ServiceError
from scralign._lifecycle import reset_after_fork
from scralign._protocol import SENT_AT_HEADER, protocol
from scralign._references import Release

CLOSE_SECONDS = 5.0
# A call that began before its model was replaced still records into that model.
RETIREMENT_SECONDS = 60.0

logger = logging.getLogger("scralign")
_at_exit: set[Callable[[], None]] = set()


@dataclass
class _Watched:
    release: Release
    native: _runtime.Aligner
    owner: weakref.ref[Aligner]
    retired_at: float | None = None

    def is_finished(self) -> bool:
        if self.owner():
            return False
        self.retired_at = self.retired_at or time.monotonic()
        return time.monotonic() - self.retired_at > RETIREMENT_SECONDS


class Reporter:
    def __init__(
        self,
        connection: Connection,
        cache_folder: Path,
        device_type: str,
        device_name: str | None,
        interval: float,
    ) -> None:
        self.installation = Installation(cache_folder)
        self._connection = connection
        self._folder = cache_folder / "spool" / connection.fingerprint
        self._device_type = device_type
        self._device_name = device_name
        self._interval = interval
        self._watched: list[_Watched] = []
        self._spools: dict[str, Spool] = {}
        self._closed = False
        self._task = PeriodicTask("send timings", self._send_all, prepare=self._collect)
        self._reset()
        reset_after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        # What was recorded before the fork is the parent's to send.
        self._spools = {model: Spool(self._folder / model) for model in self._spools}
        for watched in self._watched:
            self._take_batch(watched.release, watched.native)

    def watch(self, release: Release, aligner: Aligner) -> None:
        """Reports the aligner's frames for as long as something else holds on to it."""
        with self._lock:
            self._open_spool(release.model)
            self._watched.append(_Watched(release, aligner._native, weakref.ref(aligner)))

    def report_failure(self, release: Release, failure: str) -> None:
        with self._lock:
            self._spool_batch(release, None, failure)
            if not self._closed:
                self._task.request()  # a roll-out can be halted the sooner

    def flush(self) -> None:
        self._task.request().result()

    def close(self) -> None:
        with self._lock:
            was_closed, self._closed = self._closed, True
        if was_closed or not (self._spools or self._left_behind()):
            return
        _at_exit.discard(self.close)
        self._collect()  # here, since the task's thread may be stuck on the network
        try:
            self._task.request().result(min(CLOSE_SECONDS, self._connection.timeout))
        except (ServiceError, TimeoutError) as error:
            cause = str(error) or "the service is slow"
            logger.warning("scralign: timings were not sent yet: %s", cause)
        finally:
            self._task.stop()

    def _open_spool(self, model: str) -> Spool:
        if model not in self._spools:
            self._spools[model] = Spool(self._folder / model)
            if not self._closed:
                self._task.repeat(self._interval)
                _at_exit.add(self.close)
        return self._spools[model]

    def _collect(self) -> None:
        with self._lock:
            unfinished = [watched for watched in self._watched if not watched.is_finished()]
            for watched in self._watched:
                self._spool_batch(watched.release, watched.native)
            self._watched = unfinished

    def _spool_batch(
        self, release: Release, native: _runtime.Aligner | None, failure: str | None = None
    ) -> None:
        if batch := self._take_batch(release, native, failure, self.installation.id()):
            self._open_spool(release.model).add(batch.encode())

    def _take_batch(
        self,
        release: Release,
        native: _runtime.Aligner | None,
        failure: str | None = None,
        installation: str | None = None,
    ) -> str | None:
        return _runtime.take_batch(
            native,
            model=release.model,
            version=release.version,
            device_type=self._device_type,
            installation=installation,
            os=operating_system(),
            device_name=self._device_name,
            thermal_state=thermal_state(),
            failure=failure,
        )

    def _send_all(self) -> None:
        with self._lock:
            own = dict(self._spools)
        for spool in own.values():
            spool.drain(self._send, self._connection.timeout)
        for folder in self._left_behind():
            if folder.name not in own:
                with suppress(AccessError):  # this token may be for another model
                    Spool(folder).drain(self._send, self._connection.timeout)

    def _left_behind(self) -> list[Path]:
        with suppress(OSError):
            return sorted(self._folder.iterdir())
        return []

    def _send(self, batch: bytes) -> None:
        headers = {SENT_AT_HEADER: str(int(time.time()))}
        answer = self._connection.post_raw("/v1/telemetry", batch, headers)
        step, shorter = protocol.read_receipt(batch, *answer)
        if step == "retry":
            self._send(shorter)
        if step == "keep":
            self._connection.refuse(answer)
        if step == "drop":
            cause = protocol.read_refusal(*answer)
            logger.warning(
                "scralign: a batch of timings was refused and will not be sent again: %s", cause
            )


def _close_all() -> None:
    while _at_exit:
        _at_exit.pop()()


def _close_with_worker(close: Callable[[], None]) -> None:
    # A forked multiprocessing worker skips atexit, and forgets its parent's finalizers.
    multiprocessing.util.Finalize(None, close, exitpriority=0)


atexit.register(_close_all)
_close_with_worker(_close_all)
multiprocessing.util.register_after_fork(_close_all, _close_with_worker)
