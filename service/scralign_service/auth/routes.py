import time
from http import HTTPStatus

from fastapi import APIRouter, Request

from scralign_service.auth import service
from scralign_service.auth.gate import MEMORY_SECONDS
from scralign_service.auth.permissions import Admin
from scralign_service.auth.schemas import NewTokenView, TokenList, TokenRequest
from scralign_service.auth.tables import Scope, Token
from scralign_service.http.dependencies import CurrentBackend, Transaction
from scralign_service.http.paging import Paging, paginate

router = APIRouter(prefix="/v1/tokens", tags=["tokens"])


@router.post("", status_code=HTTPStatus.CREATED)
def create_token(
    _: Admin, request: Request, backend: CurrentBackend, body: TokenRequest
) -> NewTokenView:
    """The secret is shown only here."""
    with backend.sessions.begin() as session:
        token = service.create_token(
            session,
            body.name,
            Scope(body.scope),
            body.expires_at,
            model=body.model,
            channels=body.channels,
            origins=body.origins,
            public_key=request.app.state.signer.public_key,
        )
    if body.origins:
        time.sleep(MEMORY_SECONDS)  # until every API process knows of them
    return token


@router.get("")
def list_tokens(_: Admin, session: Transaction, page: Paging) -> TokenList:
    tokens, cursor = paginate(session, service.current_tokens(), page, Token.created_at, Token.id)
    return TokenList.model_validate({"tokens": tokens, "next_cursor": cursor})


@router.delete("/{token_id}", status_code=HTTPStatus.NO_CONTENT)
def revoke_token(_: Admin, backend: CurrentBackend, token_id: str) -> None:
    """Answers once every API process has forgotten the token."""
    with backend.sessions.begin() as session:
        service.revoke_token(session, token_id)
    time.sleep(MEMORY_SECONDS)
