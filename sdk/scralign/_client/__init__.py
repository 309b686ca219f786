"""The service, from Python."""

import os
import threading
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path

from scralign._client.channels import Channels
from scralign._client.datasets import Datasets
from scralign._client.fleet import Fleet
from scralign._client.job import Job
from scralign._client.jobs import Jobs
from scralign._client.models import Models
from scralign._client.tokens import Tokens
from scralign._connection import Connection
from scralign._device.cache import ModelCache
from scralign._device.description import checked_label, default_device_type
from scralign._device.follower import Follower, ServedAligner
from scralign._device.public_key import Trust
from scralign._device.reporter import Reporter
from scralign._device.source import ModelSource
from scralign._errors import InputError
from scralign._references import Reference

__all__ = ["Client", "Job"]

_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


class Client(Datasets, Jobs, Models, Channels, Tokens, Fleet):
    """A connection to a scralign service, which threads may share.

    `url`, `token`, `cache_dir`, `device_type`, `device_name`, `public_key` and `ca_file` default to
    the environment variables SCRALIGN_URL, SCRALIGN_TOKEN and so on. Either `telemetry=False` or
    SCRALIGN_TELEMETRY=0 turns reporting off. Timeouts and intervals are in seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        device_type: str | None = None,
        device_name: str | None = None,
        public_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 30.0,
        start_timeout: float = 2.0,
        update_interval: float | None = 300.0,
        telemetry: bool = True,
        telemetry_interval: float = 60.0,
    ) -> None:
        url = url or os.getenv("SCRALIGN_URL")
        if not url:
            raise InputError("url: pass the service's address, or set SCRALIGN_URL")
        _check_seconds(
            timeout=timeout,
            start_timeout=start_timeout,
            update_interval=update_interval,
            telemetry_interval=telemetry_interval,
        )
        cache_dir = cache_dir or os.getenv("SCRALIGN_CACHE_DIR") or user_cache_path("scralign")
        folder = Path(cache_dir).expanduser().absolute()
        device_type = device_type or os.getenv("SCRALIGN_DEVICE_TYPE") or default_device_type()
        self.device_type = checked_label("device_type", device_type)
        device_name = device_name or os.getenv("SCRALIGN_DEVICE_NAME")
        self.device_name = checked_label("device_name", device_name) if device_name else None
        reports = telemetry and _environment_allows_telemetry()

        token = token or os.getenv("SCRALIGN_TOKEN")
        self._connection = Connection(url, token, timeout, ca_file or os.getenv("SCRALIGN_CA_FILE"))
        self._reporter = (
            Reporter(self._connection, folder, device_type, self.device_name, telemetry_interval)
            if reports
            else None
        )
        cache = ModelCache(folder, self._connection.fingerprint)
        installation = self._reporter.installation.id if self._reporter else lambda: ""
        public_key = public_key or os.getenv("SCRALIGN_PUBLIC_KEY")
        trust = Trust(public_key, token or "", self._connection, cache)
        self._source = ModelSource(self._connection, cache, trust, installation)
        self._start_timeout = start_timeout
        self._update_interval = update_interval
        self._followers: dict[Reference, Follower] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def installation(self) -> str | None:
        """The random id by which the service knows this cache's device. None without telemetry."""
        return self._reporter.installation.id() if self._reporter else None

    def pull(self, reference: str) -> Path:
        """The file of "name@channel", "name@3" or "name" (stable), in the cache and verified.

        If the service cannot be reached, this is the file that the reference last gave.
        """
        return self._source.pull(Reference.parse(reference), self._start_timeout)

    def aligner(self, reference: str) -> ServedAligner:
        """An aligner that reports its timings, and follows its channel in the background."""
        name = Reference.parse(reference)
        follower = self._followers.get(name) or self._followers.setdefault(
            name, Follower(name, self._source, self._reporter, self._update_interval)
        )
        return follower.aligner(self._start_timeout)

    def flush(self) -> None:
        """Send the timings now. If this raises, they are kept for the next try."""
        if self._reporter:
            self._reporter.flush()

    def close(self) -> None:
        """Stop updating, and send or spool the remaining timings. Aligners go on working."""
        for follower in list(self._followers.values()):
            follower.stop()
        if self._reporter:
            self._reporter.close()
        self._connection.close()


def _check_seconds(**durations: float | None) -> None:
    for name, seconds in durations.items():
        if seconds is not None and not 0 < seconds < threading.TIMEOUT_MAX:
            raise InputError(f"{name}: must be a positive number of seconds, not {seconds}")


def _environment_allows_telemetry() -> bool:
    value = os.getenv("SCRALIGN_TELEMETRY") or "1"
    if value.lower() not in _SWITCH:
        raise InputError(f"SCRALIGN_TELEMETRY: {value!r} is none of {', '.join(_SWITCH)}")
    return _SWITCH[value.lower()]
