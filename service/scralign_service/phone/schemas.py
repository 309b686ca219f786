from datetime import datetime
from ipaddress import IPv4Address

from pydantic import Field

from scralign._protocol import STABLE_CHANNEL
from scralign_service.http.schemas import ChannelName, Name, RequestBody, View


class PhoneLinkRequest(RequestBody):
    model: Name
    channel: ChannelName = STABLE_CHANNEL
    address: IPv4Address | None = Field(
        default=None,
        description="An address of the service's machine on a private network. A temporary HTTPS "
        "port opens there, for phone links alone. By default the link uses this request's address.",
    )


class PhoneLinkView(View):
    url: str = Field(description="It holds the token, after the #.")
    qr_code: str = Field(description="The URL's QR code, as a data: URL of an SVG image.")
    token_id: str = Field(description="Revoking this token ends the link.")
    expires_at: datetime
