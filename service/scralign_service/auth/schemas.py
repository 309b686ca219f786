from datetime import datetime

from scralign_service.auth.tables import Scope
from scralign_service.schemas import Name, RequestBody, View


class TokenRequest(RequestBody):
    name: Name


class TokenView(View):
    id: str
    name: str
    scope: Scope
    created_at: datetime
    expires_at: datetime | None


class NewTokenView(TokenView):
    token: str


class TokenList(View):
    tokens: list[TokenView]
