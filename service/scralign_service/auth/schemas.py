from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from scralign._protocol import LATEST_CHANNEL, STABLE_CHANNEL
from scralign_service.auth.tables import Scope
from scralign_service.http.origins import Origin
from scralign_service.http.paging import Page
from scralign_service.http.schemas import ChannelName, Moment, Name, RequestBody, View
from scralign_service.store.database import now


class TokenRequest(RequestBody):
    name: Name
    scope: Literal["admin", "read", "device"] = "device"
    model: Name | None = Field(default=None, description="The model that a device may pull.")
    all_models: bool = Field(default=False, description="In place of `model`.")
    channels: list[ChannelName] | None = Field(
        default=None, min_length=1, max_length=100, description="A device's; by default, stable."
    )
    origins: list[Origin] | None = Field(
        default=None,
        min_length=1,
        max_length=20,
        description="The other sites whose pages may use it, such as https://example.com.",
    )
    expires_at: Moment | None = None

    @model_validator(mode="after")
    def _can_be_honoured(self) -> Self:
        if self.scope != "device" and (self.model or self.channels):
            raise ValueError("only a device token can be tied to a model or to channels")
        if self.scope == "device":
            if bool(self.model) == self.all_models:
                raise ValueError("a device token needs either a `model` or `all_models`")
            self.channels = self.channels or [STABLE_CHANNEL]
        if LATEST_CHANNEL in (self.channels or ()):
            raise ValueError(f"a device token may not follow {LATEST_CHANNEL!r}")
        if self.expires_at and self.expires_at <= now():
            raise ValueError("expires_at is in the past")
        return self


class TokenView(View):
    id: str
    name: str
    scope: Scope
    model: str | None
    channels: list[str] | None
    origins: list[str] | None
    created_at: datetime
    expires_at: datetime | None


class NewTokenView(TokenView):
    token: str


class TokenList(Page):
    tokens: list[TokenView]
