"""Collects the timings that aligners record, and sends them from a thread of its own."""

import atexit
import logging
import platform
import threading
import uuid
from dataclasses import dataclass
from pathlib import Path

import scralign
from scralign._aligner import Aligner
from scralign._connection import Connection, Json
from scralign._errors import InputError, ServiceError
from scralign._protocol import MAX_LABEL_LENGTH
from scralign._references import Release

logger = logging.getLogger("scralign")


def default_device_type() -> str:
    return f"{platform.system()} {platform.machine()}"


@dataclass
class _Source:
    release: Release
    aligner: Aligner
    # Sent again under the same id until it is acknowledged. Meanwhile the aligner goes on adding
    # to its own histogram, so a long outage loses nothing and takes no more memory.
    unacknowledged: Json | None = None


class Reporter:
    def __init__(self, connection: Connection, device_type: str, interval: float) -> None:
        if not (0 < len(device_type) <= MAX_LABEL_LENGTH and device_type.isprintable()):
            raise InputError(
                f"device_type: {device_type!r} must be 1 to {MAX_LABEL_LENGTH} printable characters"
            )
        self._connection = connection
        self._device_type = device_type
        self._interval = interval
        self._sources: dict[Release, _Source] = {}
        self._sources_lock = threading.Lock()
        self._sending_lock = threading.Lock()
        self._closed = threading.Event()

    def aligner(self, release: Release, path: Path) -> Aligner:
        """One aligner for each version, so asking again and again holds no more memory."""
        with self._sources_lock:
            if release not in self._sources:
                self._sources[release] = _Source(release, Aligner(path))
                if len(self._sources) == 1:
                    threading.Thread(target=self._run, name="scralign", daemon=True).start()
                    atexit.register(self.close)
            return self._sources[release].aligner

    def flush(self) -> None:
        with self._sending_lock:
            self._send_all()

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._sending_lock:
            if not self._closed.is_set():
                self._closed.set()
                self._try_to_send(logging.WARNING)

    def _run(self) -> None:
        while not self._closed.wait(self._interval):
            with self._sending_lock:
                if not self._closed.is_set():
                    self._try_to_send(logging.INFO)

    def _try_to_send(self, log_level: int) -> None:
        try:
            self._send_all()
        except ServiceError as error:
            logger.log(log_level, "scralign: timings were not sent: %s", error)

    def _send_all(self) -> None:
        with self._sources_lock:
            sources = list(self._sources.values())
        for source in sources:
            self._send(source)
            source.unacknowledged = self._take_batch(source)
            self._send(source)

    def _send(self, source: _Source) -> None:
        if source.unacknowledged:
            self._connection.send("POST", "/v1/telemetry", source.unacknowledged)
            source.unacknowledged = None

    def _take_batch(self, source: _Source) -> Json | None:
        timings = source.aligner.take_timings()
        if not timings.buckets:
            return None
        return {
            "id": uuid.uuid4().hex,
            "model": source.release.model,
            "version": source.release.version,
            "device_type": self._device_type,
            "kernel_target": scralign.kernel_target(),
            "runtime_version": scralign.__version__,
            "frame": {"total_ns": timings.total_ns, "buckets": timings.buckets},
        }
