"""The key with which a device tells the service's answers from anyone else's."""

import hashlib
from base64 import b64decode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from scralign._errors import InputError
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
