"""The service, from Python."""

import logging
import os
import threading
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path

from scralign._aligner import Aligner
from scralign._cache import ModelCache
from scralign._connection import Connection, Json
from scralign._errors import InputError, ServiceError, UnreachableError
from scralign._job import Job
from scralign._packing import open_as_zip
from scralign._protocol import STABLE_CHANNEL
from scralign._references import Reference, Release, checked_name, model_path
from scralign._telemetry import Reporter, default_device_type

__all__ = ["Client", "Job"]

logger = logging.getLogger("scralign")


class Client:
    """A connection to a scralign service, which threads may share.

    `url`, `token`, `cache_dir` and `device_type` default to the environment variables
    SCRALIGN_URL, SCRALIGN_TOKEN, SCRALIGN_CACHE_DIR and SCRALIGN_DEVICE_TYPE.
    `timeout` and `telemetry_interval` are in seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        device_type: str | None = None,
        timeout: float = 30.0,
        telemetry_interval: float = 60.0,
    ) -> None:
        url = url or os.getenv("SCRALIGN_URL")
        if not url:
            raise InputError("url: pass the service's address, or set SCRALIGN_URL")
        for name, seconds in (("timeout", timeout), ("telemetry_interval", telemetry_interval)):
            if not 0 < seconds < threading.TIMEOUT_MAX:
                raise InputError(f"{name}: must be a positive number of seconds, not {seconds}")
        cache_dir = cache_dir or os.getenv("SCRALIGN_CACHE_DIR") or user_cache_path("scralign")
        device_type = device_type or os.getenv("SCRALIGN_DEVICE_TYPE") or default_device_type()
        self._connection = Connection(url, token or os.getenv("SCRALIGN_TOKEN"), timeout)
        self._cache = ModelCache(Path(cache_dir), self._connection.url)
        self._reporter = Reporter(self._connection, device_type, telemetry_interval)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Send the remaining timings if the service can be reached. Aligners go on working."""
        self._reporter.close()
        self._connection.close()

    # Data sets and jobs

    def upload_dataset(self, name: str, path: str | os.PathLike[str]) -> Json:
        """Upload a folder or a zip file. Later jobs that name `name` use this upload."""
        checked_name("name", name)
        with open_as_zip(Path(path)) as archive:
            return self._connection.upload("/v1/datasets", name, archive)

    def datasets(self) -> list[Json]:
        return list(self._connection.get("/v1/datasets")["datasets"])

    def train(
        self,
        model: str,
        dataset: str,
        *,
        preset: str = "default",
        seed: int = 0,
        settings: Json | None = None,
        scheme: Json | None = None,
        validation: str | None = None,
        backgrounds: str | None = None,
    ) -> Job:
        """Queue a job that makes the next version of `model`. Data sets are given by name."""
        request = {
            "model": model,
            "dataset": dataset,
            "preset": preset,
            "seed": seed,
            "settings": {} if settings is None else settings,
            "scheme": scheme,
            "validation": validation,
            "backgrounds": backgrounds,
        }
        return Job(self._connection, self._connection.send("POST", "/v1/jobs", request))

    def job(self, job_id: str) -> Job:
        fields = self._connection.get(f"/v1/jobs/{checked_name('job_id', job_id)}")
        return Job(self._connection, fields)

    def jobs(self, *, model: str | None = None, state: str | None = None) -> list[Job]:
        """The newest first."""
        answer = self._connection.get("/v1/jobs", model=model, state=state)
        return [Job(self._connection, fields) for fields in answer["jobs"]]

    # Models. A reference is "name@channel", "name@3", or "name" for the stable channel.

    def models(self) -> list[Json]:
        return list(self._connection.get("/v1/models")["models"])

    def versions(self, model: str) -> list[Json]:
        return list(self._connection.get(f"{model_path(model)}/versions")["versions"])

    def version(self, reference: str) -> Json:
        """A version's hash and size and, for the admin, its lineage and report."""
        return self._connection.get(self._resolve(Reference.parse(reference)).reference.path)

    def worst_fits(self, reference: str) -> bytes:
        """A JPEG of the validation faces that the version fits worst."""
        release = self._resolve(Reference.parse(reference))
        with self._connection.download(f"{release.reference.path}/worst-fits") as chunks:
            return b"".join(chunks)

    def promote(self, model: str, version: int, channel: str = STABLE_CHANNEL) -> None:
        """Point a channel at a version. An older version rolls it back."""
        self._connection.send("PUT", _channel_path(model, channel), {"version": version})

    def delete_channel(self, model: str, channel: str) -> None:
        self._connection.delete(_channel_path(model, channel))

    def pull(self, reference: str) -> Path:
        """The model's file in the cache, checked against its SHA-256.

        If the service cannot be reached, this is the file that the reference last gave.
        """
        return self._cache.path(self._pull(Reference.parse(reference)))

    def aligner(self, reference: str) -> Aligner:
        """Pull a model, and return an aligner whose timings go to the service."""
        release = self._pull(Reference.parse(reference))
        return self._reporter.aligner(release, self._cache.path(release))

    def _resolve(self, reference: Reference) -> Release:
        answer = self._connection.get(reference.path)
        try:
            return Release.from_json(answer)
        except ValueError as error:
            raise ServiceError(f"{reference}: the service's answer is {error}") from error

    def _pull(self, reference: Reference) -> Release:
        try:
            release = self._resolve(reference)
            if not self._cache.holds(release):
                with self._connection.download(f"{release.reference.path}/file") as chunks:
                    self._cache.store(release, chunks)
        except UnreachableError as error:
            cached = self._cache.recall(reference)
            if cached is None:
                raise UnreachableError(f"{reference} is not in the cache, and {error}") from error
            logger.warning("scralign: using the cached %s, since %s", cached.reference, error)
            return cached
        self._cache.remember(release.reference, release)
        self._cache.remember(reference, release)
        return release

    # Telemetry

    def flush(self) -> None:
        """Send the timings now. If this raises, they are kept for the next try."""
        self._reporter.flush()

    def telemetry_summary(self, model: str | None = None) -> list[Json]:
        """Frames, FPS and percentiles for each version and device type."""
        return list(self._connection.get("/v1/telemetry/summary", model=model)["groups"])

    def dashboard_link(self) -> str:
        """A link that opens the dashboard, and nothing else, for 24 hours."""
        link = self._connection.send("POST", "/v1/dashboard/links")
        return f"{self._connection.url}{link['path']}"

    # Tokens

    def create_device_token(self, name: str) -> Json:
        """A token that can only pull and report. Its secret, under "token", is shown only here."""
        return self._connection.send("POST", "/v1/tokens", {"name": name})

    def tokens(self) -> list[Json]:
        return list(self._connection.get("/v1/tokens")["tokens"])

    def revoke_token(self, token_id: str) -> None:
        self._connection.delete(f"/v1/tokens/{checked_name('token_id', token_id)}")


def _channel_path(model: str, channel: str) -> str:
    return f"{model_path(model)}/channels/{checked_name('channel', channel)}"
