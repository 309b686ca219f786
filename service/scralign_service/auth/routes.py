from http import HTTPStatus

from fastapi import APIRouter

from scralign_service.auth import service
from scralign_service.auth.permissions import Admin
from scralign_service.auth.schemas import NewTokenView, TokenList, TokenRequest
from scralign_service.auth.tables import Scope
from scralign_service.dependencies import Transaction

router = APIRouter(prefix="/v1/tokens", tags=["tokens"])


@router.post("", status_code=HTTPStatus.CREATED)
def create_device_token(_: Admin, session: Transaction, body: TokenRequest) -> NewTokenView:
    return service.create_token(session, body.name, Scope.DEVICE)


@router.get("")
def list_tokens(_: Admin, session: Transaction) -> TokenList:
    return TokenList.model_validate({"tokens": service.list_tokens(session)})


@router.delete("/{token_id}", status_code=HTTPStatus.NO_CONTENT)
def revoke_token(_: Admin, session: Transaction, token_id: str) -> None:
    service.revoke_token(session, token_id)
