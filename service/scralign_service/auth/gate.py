"""Tells whom a secret belongs to."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self, TypeVar

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from scralign_service.auth.admin_token import load_admin_token, new_secret
from scralign_service.auth.rate_limit import RateLimit
from scralign_service.auth.service import current_tokens, digest, find_token, named_origins
from scralign_service.auth.tables import Login, Scope, Token
from scralign_service.errors import ForbiddenError
from scralign_service.store.backend import Backend
from scralign_service.store.database import now

# How long a process trusts what it has read of a token.
MEMORY_SECONDS = 0.5
LOGIN_LIFETIME = timedelta(hours=24)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    scope: Scope
    model: str | None = None
    token_id: str | None = None
    channels: list[str] | None = None
    origins: list[str] | None = None

    @classmethod
    def of(cls, token: Token | None) -> Self | None:
        if token is None:
            return None
        scope = Scope(token.scope)
        return cls(token.name, scope, token.model, token.id, token.channels, token.origins)

    def require_model(self, name: str) -> None:
        if self.model not in (None, name):
            raise ForbiddenError(f"this token is only for the model {self.model!r}")

    def require_channel(self, name: str) -> None:
        if self.channels and name not in self.channels:
            raise ForbiddenError(f"this token may only follow {', '.join(self.channels)}")

    def require_origin(self, origin: str) -> None:
        if origin not in (self.origins or ()):
            raise ForbiddenError(f"this token's `origins` do not name {origin}")


_ADMIN = Caller("admin", Scope.ADMIN)


class Gate:
    def __init__(self, backend: Backend) -> None:
        self._sessions = backend.sessions
        self._admin_sha256 = digest(load_admin_token(backend.settings))
        self.device_rate = RateLimit(backend.settings.max_device_requests_per_minute)
        self._lookups: dict[str, asyncio.Future[Any]] = {}
        self._forget_at = 0.0

    async def identify(self, secret: str) -> Caller | None:
        sha256 = digest(secret)
        if secrets.compare_digest(sha256, self._admin_sha256):
            return _ADMIN
        return await self._shared(sha256, lambda session: Caller.of(find_token(session, secret)))

    async def any_token_names(self, origin: str) -> bool:
        return origin in await self._shared("origins", named_origins)

    async def _shared(self, key: str, query: Callable[[Session], T]) -> T:
        """A fleet shares one token, so its requests share one look-up in the database."""
        if (moment := time.monotonic()) >= self._forget_at:
            self._lookups.clear()
            self._forget_at = moment + MEMORY_SECONDS
        if key not in self._lookups:
            loop = asyncio.get_running_loop()
            self._lookups[key] = loop.run_in_executor(None, self._look_up, query)
        lookup: asyncio.Future[T] = self._lookups[key]
        return await asyncio.shield(lookup)

    def _look_up(self, query: Callable[[Session], T]) -> T:
        with self._sessions() as session:
            return query(session)

    def begin_login(self, caller: Caller) -> str:
        secret = new_secret()
        plain, bound_to_admin = self._login_keys(secret)
        login = Login(
            secret_sha256=plain if caller.token_id else bound_to_admin,
            token_id=caller.token_id,
            expires_at=now() + LOGIN_LIFETIME,
        )
        with self._sessions.begin() as session:
            session.execute(delete(Login).where(Login.expires_at <= now()))
            session.add(login)
        return secret

    def identify_login(self, secret: str) -> Caller | None:
        query = select(Login).where(
            Login.secret_sha256.in_(self._login_keys(secret)), Login.expires_at > now()
        )
        with self._sessions() as session:
            if (login := session.scalar(query)) is None:
                return None
            if login.token_id is None:
                return _ADMIN if login.secret_sha256 != digest(secret) else None
            return Caller.of(session.scalar(current_tokens().where(Token.id == login.token_id)))

    def end_login(self, secret: str) -> None:
        with self._sessions.begin() as session:
            session.execute(delete(Login).where(Login.secret_sha256.in_(self._login_keys(secret))))

    def _login_keys(self, secret: str) -> tuple[str, str]:
        """The admin's logins are stored under the second, so a new admin token ends them."""
        return digest(secret), digest(secret + self._admin_sha256)
