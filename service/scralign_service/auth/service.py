import hashlib
from base64 import b64decode, urlsafe_b64encode
from datetime import datetime

from sqlalchemy import Select, delete, or_, select
from sqlalchemy.orm import Session

from scralign_service.auth.admin_token import new_secret
from scralign_service.auth.schemas import NewTokenView, TokenView
from scralign_service.auth.tables import Scope, Token
from scralign_service.errors import MissingError
from scralign_service.store.database import now


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(
    session: Session,
    name: str,
    scope: Scope,
    expires_at: datetime | None = None,
    *,
    model: str | None = None,
    channels: list[str] | None = None,
    origins: list[str] | None = None,
    public_key: str = "",
) -> NewTokenView:
    """A token that ends in the service's `public_key` lets a client verify its first answer."""
    session.execute(delete(Token).where(Token.expires_at <= now()))
    url_safe_key = urlsafe_b64encode(b64decode(public_key)).decode().rstrip("=")
    secret = f"{new_secret()}.{url_safe_key}" if public_key else new_secret()
    token = Token(
        name=name,
        scope=scope,
        model=model,
        channels=channels,
        origins=origins,
        secret_sha256=digest(secret),
        expires_at=expires_at,
    )
    session.add(token)
    session.flush()
    return NewTokenView(**TokenView.model_validate(token).model_dump(), token=secret)


def current_tokens() -> Select[Token]:
    return select(Token).where(or_(Token.expires_at.is_(None), Token.expires_at > now()))


def find_token(session: Session, secret: str) -> Token | None:
    return session.scalar(current_tokens().where(Token.secret_sha256 == digest(secret)))


def named_origins(session: Session) -> set[str]:
    query = current_tokens().where(Token.origins.is_not(None)).with_only_columns(Token.origins)
    return {origin for origins in session.scalars(query) for origin in origins or ()}


def revoke_token(session: Session, token_id: str) -> None:
    if not session.scalar(delete(Token).where(Token.id == token_id).returning(Token.id)):
        raise MissingError("there is no token with this id")
