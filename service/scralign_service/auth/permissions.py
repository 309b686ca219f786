"""Dependencies that admit a caller, or refuse the request."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from scralign_service.auth.service import Gate
from scralign_service.auth.tables import Scope
from scralign_service.dependencies import Transaction
from scralign_service.errors import ForbiddenError, UnauthenticatedError

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class _Require:
    def __init__(self, *scopes: Scope) -> None:
        self._scopes = scopes

    def __call__(self, request: Request, session: Transaction, bearer: _Bearer) -> Scope:
        if bearer is None:
            raise UnauthenticatedError("send a token in the header `Authorization: Bearer TOKEN`")
        gate: Gate = request.app.state.gate
        scope = gate.admit(session, bearer.credentials)
        if scope not in self._scopes:
            raise ForbiddenError(f"a {scope} token may not do this")
        return scope


Admin = Annotated[Scope, Depends(_Require(Scope.ADMIN))]
AdminOrDevice = Annotated[Scope, Depends(_Require(Scope.ADMIN, Scope.DEVICE))]
