"""Keeps a program's aligners on the newest good version that a name has given."""

import logging
import threading
from contextlib import suppress
from typing import NamedTuple

from scralign._aligner import Aligner
from scralign._device.periodic import PeriodicTask
from scralign._device.reporter import Reporter
from scralign._device.source import ModelSource, not_cached, warn_of_fallback
from scralign._errors import IntegrityError, ModelError, UnreachableError
from scralign._lifecycle import reset_after_fork
from scralign._protocol import protocol
from scralign._references import Reference, Release

logger = logging.getLogger("scralign")


class _Loaded(NamedTuple):
    release: Release
    aligner: Aligner


class ServedAligner(Aligner):
    """An aligner from `Client.aligner`. Its model may change between two calls."""

    def __init__(self, loaded: _Loaded) -> None:
        self._first = loaded.aligner._native
        self._run_on(loaded)

    @property
    def version(self) -> int:
        """The number of the version that the next call will use."""
        return self._loaded.release.version

    def _run_on(self, loaded: _Loaded) -> None:
        # One assignment, so a call that is under way ends on the model that it began with.
        self._native = loaded.aligner._native
        self._loaded = loaded


class Follower:
    def __init__(
        self,
        reference: Reference,
        source: ModelSource,
        reporter: Reporter | None,
        interval: float | None,
    ) -> None:
        """With no `interval`, or a version's number, aligners keep the model that they have."""
        self._reference = reference
        self._source = source
        self._reporter = reporter
        self._interval = interval if reference.channel else None
        self._newest: _Loaded | None = None
        self._aligners: list[ServedAligner] = []
        self._damaged_downloads: set[Release] = set()
        self._task = PeriodicTask(f"update {reference}", self._update)
        self._reset()
        reset_after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()

    def stop(self) -> None:
        self._task.stop()

    def aligner(self, start_timeout: float) -> ServedAligner:
        self._catch_up(start_timeout)
        if self._interval:
            self._task.repeat(self._interval)
        with self._lock:
            assert self._newest
            for aligner in self._aligners:
                if aligner._loaded.release == self._newest.release:
                    return aligner
            self._aligners.append(ServedAligner(self._newest))
            return self._aligners[-1]

    def _catch_up(self, start_timeout: float) -> None:
        with self._lock:
            fallback = self._newest = self._newest or self._load_from_cache()
        try:
            # Waiting on a thread bounds what no socket timeout does: DNS, or a trickle of bytes.
            self._task.request().result(start_timeout if fallback else None)
        except (TimeoutError, UnreachableError, IntegrityError, ModelError) as error:
            if fallback:
                too_slow = f"the service took over {start_timeout:g} s"
                warn_of_fallback(fallback.release, str(error) or too_slow)
            elif isinstance(error, UnreachableError):
                raise not_cached(self._reference, error) from error
            else:
                raise

    def _load_from_cache(self) -> _Loaded | None:
        for kind in ("refs", "good"):
            release = self._source.recall(kind, self._reference)
            if release and (content := self._source.cache.read(release)):
                with suppress(ModelError):
                    return self._load(release, content)
        return None

    def _update(self) -> None:
        try:
            self._adopt(self._source.resolve(self._reference))
        except ModelError:
            if self._newest or not self._reference.channel:
                raise
            # A new device that a bad roll-out picked can still run what the others run.
            self._adopt(self._source.resolve(self._reference, staged=False))

    def _adopt(self, release: Release) -> None:
        if not self._newest or self._newest.release != release:
            loaded = self._load(release)
            with self._lock:
                self._newest = loaded
                if self._interval:
                    self._swap_in(loaded)
        self._source.cache.remember("good", self._reference, release)
        self._source.cache.remember("refs", self._reference, release)

    def _load(self, release: Release, content: bytes | None = None) -> _Loaded:
        if reason := self._source.cache.reason_dropped(release):
            raise ModelError(reason)
        content = content or self._download(release)
        try:
            aligner = Aligner(content)
        except ModelError as error:
            reason = f"{release.reference} was dropped: {error}"
            self._report(release, protocol.load_failure(content) or "load", reason)
            self._source.cache.drop(release, reason)
            raise ModelError(reason) from None
        if self._reporter:
            self._reporter.watch(release, aligner)
        return _Loaded(release, aligner)

    def _download(self, release: Release) -> bytes:
        try:
            return self._source.read(release)
        except IntegrityError as error:
            if release not in self._damaged_downloads:
                self._damaged_downloads.add(release)
                self._report(release, "download", str(error))
            raise

    def _swap_in(self, loaded: _Loaded) -> None:
        name = loaded.release.reference
        for aligner in self._aligners:
            if objection := protocol.swap_objection(aligner._first, loaded.aligner._native):
                self._report(
                    loaded.release, "incompatible", f"{name} was not swapped in: {objection}"
                )
            else:
                aligner._run_on(loaded)
                logger.info("scralign: %s now runs %s", self._reference, name)

    def _report(self, release: Release, failure: str, message: str) -> None:
        logger.warning("scralign: %s", message)
        if self._reporter:
            self._reporter.report_failure(release, failure)
