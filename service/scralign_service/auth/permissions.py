"""Dependencies that admit a caller, or refuse the request."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from scralign_service.auth import sessions
from scralign_service.auth.cors import ORIGIN_KEY
from scralign_service.auth.gate import Caller, Gate
from scralign_service.auth.tables import Scope
from scralign_service.errors import ForbiddenError, UnauthenticatedError

__all__ = ["Admin", "AdminOrDevice", "AnyToken", "Caller", "Reader"]


class _Require(HTTPBearer):
    """The base class only puts the scheme into the OpenAPI document."""

    def __init__(self, *scopes: Scope) -> None:
        super().__init__(scheme_name="token")
        self._scopes = scopes

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        gate: Gate = request.app.state.gate
        caller = await _identify(request, gate)
        request.scope["scralign.caller"] = caller.name
        if origin := request.scope.get(ORIGIN_KEY):
            caller.require_origin(origin)
        if caller.scope == Scope.DEVICE:
            gate.device_rate.count(str(caller.token_id))
        if caller.scope not in self._scopes:
            raise ForbiddenError(f"a {caller.scope} token may not do this")
        return caller


async def _identify(request: Request, gate: Gate) -> Caller:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if secret and scheme.lower() == "bearer":
        if caller := await gate.identify(secret.strip()):
            return caller
        raise UnauthenticatedError("the token is wrong, expired or revoked")
    if caller := await sessions.logged_in_caller(request):
        if request.method not in ("GET", "HEAD"):
            sessions.require_csrf_token(request, request.headers.get(sessions.CSRF_HEADER, ""))
        return caller
    raise UnauthenticatedError("send a token in the header `Authorization: Bearer TOKEN`")


Admin = Annotated[Caller, Depends(_Require(Scope.ADMIN))]
Reader = Annotated[Caller, Depends(_Require(Scope.ADMIN, Scope.READ))]
AdminOrDevice = Annotated[Caller, Depends(_Require(Scope.ADMIN, Scope.DEVICE))]
AnyToken = Annotated[Caller, Depends(_Require(Scope.ADMIN, Scope.READ, Scope.DEVICE))]
