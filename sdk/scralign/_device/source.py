"""From a name to a verified model file: from the service if it answers, else from the cache."""

import io
import logging
import math
from collections.abc import Callable
from pathlib import Path

import filelock

from scralign._connection import Connection
from scralign._device.cache import ModelCache, Shelf
from scralign._device.download import complete
from scralign._device.public_key import PublicKey
from scralign._errors import InputError, IntegrityError, ServiceError, UnreachableError
from scralign._references import Reference, Release
from scralign._whole_files import write_whole

DOWNLOAD_LOCK_SECONDS = 30.0

logger = logging.getLogger("scralign")


class ModelSource:
    def __init__(
        self,
        connection: Connection,
        cache: ModelCache,
        key: PublicKey | None,
        installation: Callable[[], str],
    ) -> None:
        self.cache = cache
        self._connection = connection
        self._key = key
        self._installation = installation

    def resolve(
        self, reference: Reference, *, staged: bool = True, timeout: float = math.inf
    ) -> Release:
        """What the name means now. Unless `staged`, a roll-out under way is disregarded."""
        installation = self._installation() if staged else ""
        if self._key is None:
            return self._ask(reference, installation, timeout)
        # Read first, or a newer answer to another process would make this one look replayed.
        highest = self.cache.highest_sequence(self._key.fingerprint, reference)
        release = self._ask(reference, installation, timeout)
        if not self._key.vouches_for(release):
            raise IntegrityError(
                f"{reference}: the answer's signature does not match the public key: it was "
                "changed, was meant for another device or channel, or is another service's"
            )
        if release.sequence < highest:
            raise IntegrityError(
                f"{reference}: the answer is a replay: its sequence number is {release.sequence}, "
                f"and this device has seen {highest}"
            )
        self.cache.raise_sequence(self._key.fingerprint, reference, release.sequence)
        return release

    def recall(self, shelf: Shelf, reference: Reference) -> Release | None:
        """What the name meant before. With a key, an answer that was never signed is no use."""
        release = self.cache.recall(shelf, reference)
        if release is None or self._key is None:
            return release
        return release if release.answers(reference) and self._key.vouches_for(release) else None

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

    def _ask(self, reference: Reference, installation: str, timeout: float) -> Release:
        timeout = min(timeout, self._connection.timeout)
        answer = self._connection.get_within(
            timeout, reference.path, installation=installation or None
        )
        # The signature must hold for what was asked, whatever the answer says was asked.
        asked = {"channel": reference.channel, "installation": installation}
        try:
            release = Release.from_json(answer | asked)
        except ValueError as error:
            raise IntegrityError(f"{reference}: the service's answer is {error}") from error
        if not release.answers(reference):
            raise IntegrityError(f"{reference}: the answer describes {release.reference} instead")
        return release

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
