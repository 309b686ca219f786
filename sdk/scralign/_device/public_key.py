"""The key with which a device tells the service's answers from anyone else's."""

import hashlib
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from scralign._connection import Connection
from scralign._device.cache import ModelCache
from scralign._errors import InputError, UnreachableError
from scralign._protocol import protocol
from scralign._references import Release


class PublicKey:
    def __init__(self, text: str) -> None:
        try:
            raw = b64decode(text.strip(), validate=True)
            self._key = Ed25519PublicKey.from_public_bytes(raw)
        except ValueError:
            raise InputError(
                "public_key: must be the 44 characters that `scralign token public-key` prints"
            ) from None
        self.fingerprint = hashlib.sha256(raw).hexdigest()[:16]

    def vouches_for(self, release: Release) -> bool:
        try:
            message = protocol.signed_text(release).encode()
            self._key.verify(b64decode(release.signature, validate=True), message)
        except (InvalidSignature, ValueError):
            return False
        return True


class Trust:
    """The program's key, or else its token's, or else the first that the service proved to have."""

    def __init__(
        self, public_key: str | None, token: str, connection: Connection, cache: ModelCache
    ) -> None:
        public_key = public_key or protocol.key_in_token(token)
        self._key = self._given = PublicKey(public_key) if public_key else None
        self._token = token
        self._connection = connection
        self._cache = cache

    def accepts_note(self, release: Release) -> bool:
        """A kept key lies in the cache too, so it could not tell whether that was changed."""
        return self._given is None or self._given.vouches_for(release)

    @contextmanager
    def key(self, timeout: float) -> Iterator[PublicKey]:
        """A key that had to be fetched is kept if the block succeeds."""
        with suppress(UnreachableError):
            self._key = self._key or _read_key(200, self._cache.kept_key(self._token))
        if self._key:
            yield self._key
            return
        answer = self._connection.get_raw(timeout, "/v1/signing-key")
        with self._connection.explaining(answer):
            key = _read_key(*answer)
        yield key
        self._key = key
        self._cache.keep_key(self._token, answer.body)

    def advice(self) -> str:
        """For an answer that the key does not vouch for."""
        path = self._cache.key_path(self._token)
        is_kept = self._key and not self._given
        return f"; if the service has a new key, delete {path}" if is_kept else ""


def _read_key(status: int, body: bytes) -> PublicKey:
    return PublicKey(protocol.read_key(status, body))
