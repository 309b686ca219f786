"""The dashboard's visitors: logins by cookie, view-only links, and protection against CSRF."""

import asyncio
import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Response

from scralign_service.auth.gate import LOGIN_LIFETIME, Caller, Gate
from scralign_service.auth.tables import Scope
from scralign_service.errors import ForbiddenError, UnauthenticatedError
from scralign_service.http.origins import is_cross_origin

LOGIN_COOKIE = "scralign_session"
LINK_COOKIE = "scralign_dashboard"
CSRF_HEADER = "X-CSRF-Token"
CSRF_FIELD = "csrf_token"


class SignedOutError(UnauthenticatedError):
    """The dashboard answers this with its login page."""


@dataclass(frozen=True)
class Visitor:
    name: str
    scope: Scope
    csrf_token: str = ""

    @property
    def can_edit(self) -> bool:
        return self.scope == Scope.ADMIN


async def log_in(request: Request, response: Response, token: str) -> None:
    _require_same_origin(request)
    caller = await _gate(request).identify(token.strip())
    if caller is None:
        raise UnauthenticatedError("the token is wrong, expired or revoked")
    if caller.scope not in (Scope.ADMIN, Scope.READ):
        raise ForbiddenError(f"a {caller.scope} token cannot log in; use an admin or read token")
    secret = await asyncio.to_thread(_gate(request).begin_login, caller)
    _set_cookie(request, response, LOGIN_COOKIE, secret, "/", LOGIN_LIFETIME.total_seconds())


async def log_out(request: Request, response: Response) -> None:
    _require_same_origin(request)
    if secret := request.cookies.get(LOGIN_COOKIE):
        require_csrf_token(request, await _sent_csrf_token(request))
        await asyncio.to_thread(_gate(request).end_login, secret)
    response.delete_cookie(LOGIN_COOKIE)
    response.delete_cookie(LINK_COOKIE, path="/dashboard")


def remember_link(request: Request, response: Response) -> None:
    if key := getattr(request.state, "link_key", None):
        _set_cookie(request, response, LINK_COOKIE, key, "/dashboard")


async def logged_in_caller(request: Request) -> Caller | None:
    secret = request.cookies.get(LOGIN_COOKIE)
    return await asyncio.to_thread(_gate(request).identify_login, secret) if secret else None


def require_csrf_token(request: Request, sent: str) -> None:
    if not hmac.compare_digest(sent.encode(errors="replace"), _csrf_token(request).encode()):
        raise ForbiddenError("the CSRF token is missing or wrong; reload the page")


async def _viewer(request: Request) -> Visitor:
    if caller := await logged_in_caller(request):
        return Visitor(caller.name, caller.scope, _csrf_token(request))
    key = request.query_params.get("key") or request.cookies.get(LINK_COOKIE)
    if key and (link := await _gate(request).identify(key)) and link.scope == Scope.DASHBOARD:
        request.state.link_key = key
        return Visitor(link.name, link.scope)
    raise SignedOutError("log in to the dashboard")


Viewer = Annotated[Visitor, Depends(_viewer)]


def _gate(request: Request) -> Gate:
    gate: Gate = request.app.state.gate
    return gate


def _csrf_token(request: Request) -> str:
    """Another site cannot read the cookie, and the page's copy of this does not give it away."""
    return hmac.new(request.cookies[LOGIN_COOKIE].encode(), b"csrf", "sha256").hexdigest()


async def _sent_csrf_token(request: Request) -> str:
    return request.headers.get(CSRF_HEADER) or str((await request.form()).get(CSRF_FIELD, ""))


def _require_same_origin(request: Request) -> None:
    """Before a login there is no CSRF token, but a browser says where a form came from."""
    if is_cross_origin(request.headers):
        raise ForbiddenError("this form was sent from another site")


def _set_cookie(
    request: Request,
    response: Response,
    name: str,
    value: str,
    path: str,
    seconds: float | None = None,
) -> None:
    # A proxy may not say that it ended TLS, but a browser names the page that sent a form.
    origin = request.headers.get("Origin", "")
    secure = request.url.scheme == "https" or origin.startswith("https://")
    max_age = None if seconds is None else int(seconds)
    response.set_cookie(name, value, max_age, path=path, secure=secure, httponly=True)
