import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from scralign_service.auth.admin_token import load_admin_token, new_secret
from scralign_service.auth.rate_limit import RateLimit
from scralign_service.auth.schemas import NewTokenView, TokenView
from scralign_service.auth.tables import Scope, Token
from scralign_service.database import now
from scralign_service.errors import MissingError, UnauthenticatedError
from scralign_service.settings import Settings


class Gate:
    """Tells which scope a secret grants."""

    def __init__(self, settings: Settings) -> None:
        self._admin_sha256 = _sha256(load_admin_token(settings))
        self._device_rate = RateLimit(settings.max_device_requests_per_minute)

    def admit(self, session: Session, secret: str) -> Scope:
        if secrets.compare_digest(_sha256(secret), self._admin_sha256):
            return Scope.ADMIN
        token = find_token(session, secret)
        if token is None:
            raise UnauthenticatedError("the token is wrong, expired or revoked")
        if token.scope == Scope.DEVICE:
            self._device_rate.count(token.id)
        return Scope(token.scope)


def create_token(
    session: Session, name: str, scope: Scope, expires_at: datetime | None = None
) -> NewTokenView:
    session.execute(delete(Token).where(Token.expires_at <= now()))
    secret = new_secret()
    token = Token(name=name, scope=scope, secret_sha256=_sha256(secret), expires_at=expires_at)
    session.add(token)
    session.flush()
    return NewTokenView(**TokenView.model_validate(token).model_dump(), token=secret)


def find_token(session: Session, secret: str) -> Token | None:
    current = or_(Token.expires_at.is_(None), Token.expires_at > now())
    return session.scalar(select(Token).where(Token.secret_sha256 == _sha256(secret), current))


def list_tokens(session: Session) -> Sequence[Token]:
    return session.scalars(select(Token).order_by(Token.created_at)).all()


def revoke_token(session: Session, token_id: str) -> None:
    if not session.scalar(delete(Token).where(Token.id == token_id).returning(Token.id)):
        raise MissingError(f"there is no token with the id {token_id!r}")


def _sha256(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
