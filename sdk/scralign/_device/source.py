"""From a name to a verified model file: from the service if it answers, else from the cache."""

import io
import logging
import math
from collections.abc import Callable
from pathlib import Path

import filelock

from scralign._connection import Connection
from scralign._device.cache import ModelCache, NoteKind
from scralign._device.download import complete
from scralign._device.public_key import Trust
from scralign._errors import InputError, IntegrityError, ServiceError, UnreachableError
from scralign._protocol import protocol
from scralign._references import Reference, Release
from scralign._whole_files import write_whole

DOWNLOAD_LOCK_SECONDS = 30.0

logger = logging.getLogger("scralign")


class ModelSource:
    def __init__(
        self,
        connection: Connection,
        cache: ModelCache,
        trust: Trust,
        installation: Callable[[], str],
    ) -> None:
        self.cache = cache
        self._connection = connection
        self._trust = trust
        self._installation = installation

    def resolve(
        self, reference: Reference, *, staged: bool = True, timeout: float = math.inf
    ) -> Release:
        """What the name means now. Unless `staged`, a roll-out under way is disregarded."""
        installation = self._installation() if staged else ""
        timeout = min(timeout, self._connection.timeout)
        with self._trust.key(timeout) as key:
            # Read first, or a newer answer to another process would make this one look replayed.
            highest = self.cache.highest_sequence(key.fingerprint, reference)
            answer = self._connection.get_raw(
                timeout, protocol.look_up_path(reference, installation)
            )
            is_signed = True
            try:
                with self._connection.explaining(answer):
                    release = protocol.read_release(reference, installation, *answer)
                is_signed = key.vouches_for(release)
                protocol.check_release(release, is_signed, highest)
            except IntegrityError as error:
                advice = "" if is_signed else self._trust.advice()
                raise IntegrityError(f"{reference}: {error}{advice}") from None
        self.cache.raise_sequence(key.fingerprint, reference, release.sequence)
        return release

    def recall(self, kind: NoteKind, reference: Reference) -> Release | None:
        """What the name meant before."""
        release = self.cache.recall(kind, reference)
        return release if release and self._trust.accepts_note(release) else None

    def read(self, release: Release) -> bytes:
        """The file's contents, whether or not the cache can keep them."""
        try:
            return self._fetch(release)
        except OSError as error:
            logger.warning("scralign: %s", self._unwritable(error))
            return self._download_to_memory(release)

    def pull(self, reference: Reference, start_timeout: float) -> Path:
        cached = self.recall("refs", reference)
        if cached and not self.cache.read(cached):
            cached = None
        try:
            release = self.resolve(reference, timeout=start_timeout if cached else math.inf)
            self._fetch(release)
        except UnreachableError as error:
            if cached is None:
                raise not_cached(reference, error) from error
            warn_of_fallback(cached, error)
            return self.cache.path(cached)
        except OSError as error:
            raise InputError(self._unwritable(error)) from error
        self.cache.remember("refs", reference, release)
        return self.cache.path(release)

    def _fetch(self, release: Release) -> bytes:
        if content := self.cache.read(release):
            return content
        try:
            with self.cache.download_lock(release, DOWNLOAD_LOCK_SECONDS):
                if content := self.cache.read(release):
                    return content
                with self.cache.partial(release) as file:
                    complete(file, release, self._connection)
                    file.seek(0)
                    return file.read()
        except filelock.Timeout:
            # The process that is downloading it may be suspended.
            content = self._download_to_memory(release)
            write_whole(self.cache.path(release), [content])
            return content

    def _download_to_memory(self, release: Release) -> bytes:
        file = io.BytesIO()
        complete(file, release, self._connection)
        return file.getvalue()

    def _unwritable(self, error: OSError) -> str:
        return (
            f"{self.cache.folder}: the model cache cannot be written: {error.strerror}; "
            "set SCRALIGN_CACHE_DIR to another folder"
        )


def not_cached(reference: Reference, error: UnreachableError) -> ServiceError:
    return UnreachableError(f"{reference} is not in the cache, and {error}")


def warn_of_fallback(cached: Release, cause: object) -> None:
    logger.warning("scralign: using the cached %s, since %s", cached.reference, cause)
