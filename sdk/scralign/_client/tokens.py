"""The client's tokens, and the key that devices are given with them."""

from collections.abc import Sequence
from datetime import datetime

from scralign._connection import Connection, Json, without_none
from scralign._references import checked_name


class Tokens:
    _connection: Connection

    def create_token(
        self,
        name: str,
        scope: str,
        *,
        model: str | None = None,
        all_models: bool = False,
        channels: Sequence[str] | None = None,
        origins: Sequence[str] | None = None,
        expires_at: datetime | None = None,
    ) -> Json:
        """`scope` is admin, read or device. The secret, under "token", is shown only here.

        `origins` are the other sites whose pages may use it, such as "https://example.com".
        """
        options = {
            "model": model,
            "all_models": all_models or None,
            "channels": [channels] if isinstance(channels, str) else channels,
            "origins": [origins] if isinstance(origins, str) else origins,
            "expires_at": expires_at and expires_at.astimezone().isoformat(),
        }
        request = {"name": name, "scope": scope, **without_none(options)}
        return self._connection.send("POST", "/v1/tokens", request)

    def create_device_token(
        self,
        name: str,
        model: str | None = None,
        *,
        all_models: bool = False,
        channels: Sequence[str] | None = None,
        origins: Sequence[str] | None = None,
    ) -> Json:
        """A token that can only report on `model` and pull its `channels`: by default, stable."""
        return self.create_token(
            name, "device", model=model, all_models=all_models, channels=channels, origins=origins
        )

    def tokens(self) -> list[Json]:
        return self._connection.get_all("/v1/tokens", "tokens")

    def revoke_token(self, token_id: str) -> None:
        self._connection.delete(f"/v1/tokens/{checked_name('token_id', token_id)}")

    def signing_key(self) -> str:
        """The key that tokens carry. As a device's `public_key`, it overrides its token's."""
        return str(self._connection.get("/v1/signing-key")["public_key"])
