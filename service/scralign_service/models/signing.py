"""Signs what devices are told to run."""

import base64
import secrets

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from scralign._protocol import protocol
from scralign._references import Release
from scralign_service.models.schemas import ReleaseView
from scralign_service.models.tables import SigningKey
from scralign_service.store.backend import Backend
from scralign_service.store.database import upsert


class Signer:
    def __init__(self, private_key: str) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(base64.b64decode(private_key))
        self.public_key = _base64(self._key.public_key().public_bytes_raw())

    def sign(
        self, release: ReleaseView, installation: str, channel: str = "", sequence: int = 0
    ) -> str:
        facts = (release.model, release.version, release.sha256, release.size_bytes)
        message = protocol.signed_text(Release(*facts, channel, installation, sequence))
        return _base64(self._key.sign(message.encode()))


def load_signer(backend: Backend) -> Signer:
    """With the key in the settings, or else the one that the first start put in the database."""
    if key := backend.settings.signing_key:
        return Signer(key.get_secret_value())
    with backend.sessions.begin() as session:
        new = upsert(session, SigningKey).values(id=1, private_key=_base64(secrets.token_bytes(32)))
        session.execute(new.on_conflict_do_nothing())
        return Signer(session.get_one(SigningKey, 1).private_key)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
