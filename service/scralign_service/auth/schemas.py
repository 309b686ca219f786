from datetime import datetime
from typing import Literal, Self

from pydantic import model_validator

from scralign_service.auth.tables import Scope
from scralign_service.http.paging import Page
from scralign_service.http.schemas import Moment, Name, RequestBody, View
from scralign_service.store.database import now


class TokenRequest(RequestBody):
    name: Name
    scope: Literal["admin", "read", "device"] = "device"
    model: Name | None = None
    expires_at: Moment | None = None

    @model_validator(mode="after")
    def _can_be_honoured(self) -> Self:
        if self.model and self.scope != "device":
            raise ValueError("only a device token can be tied to a model")
        if self.expires_at and self.expires_at <= now():
            raise ValueError("expires_at is in the past")
        return self


class TokenView(View):
    id: str
    name: str
    scope: Scope
    model: str | None
    created_at: datetime
    expires_at: datetime | None


class NewTokenView(TokenView):
    token: str


class TokenList(Page):
    tokens: list[TokenView]
