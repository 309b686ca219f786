import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import urlencode

import segno
from fastapi import APIRouter, FastAPI, Request, Response

from scralign_service.auth.permissions import Admin
from scralign_service.auth.schemas import NewTokenView
from scralign_service.auth.service import create_token, revoke_token
from scralign_service.auth.tables import Scope
from scralign_service.dashboard.pages import Page
from scralign_service.errors import ConflictError
from scralign_service.http.dependencies import CurrentBackend
from scralign_service.http.origins import own_origin
from scralign_service.models.channels import get_channel
from scralign_service.phone.addresses import require_local
from scralign_service.phone.ports import PAGE_PATH, Ports
from scralign_service.phone.schemas import PhoneLinkRequest, PhoneLinkView
from scralign_service.store.database import now

LINK_LIFETIME = timedelta(hours=1)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with aclosing(Ports(app)) as app.state.phone_ports:
        yield


router = APIRouter(tags=["dashboard"], lifespan=_lifespan)


@router.post("/v1/phone-links", status_code=HTTPStatus.CREATED)
async def create_phone_link(
    _: Admin, request: Request, backend: CurrentBackend, body: PhoneLinkRequest
) -> PhoneLinkView:
    """A link to a page that runs the channel's model in a browser, and reports its timings.

    Its token can only follow that channel and report on that model, for an hour.
    """

    def new_token() -> NewTokenView:
        if body.address:
            require_local(body.address)
        with backend.sessions.begin() as session:
            get_channel(session, body.model, body.channel)
            return create_token(
                session,
                "phone-link",
                Scope.DEVICE,
                now() + LINK_LIFETIME,
                model=body.model,
                channels=[body.channel],
                public_key=request.app.state.signer.public_key,
            )

    def discard(token: NewTokenView) -> None:
        with backend.sessions.begin() as session:
            revoke_token(session, token.id)

    token = await asyncio.to_thread(new_token)
    origin = own_origin(request)
    if body.address:
        try:
            origin = request.app.state.phone_ports.admit(token.token, str(body.address))
        except ConflictError:
            await asyncio.to_thread(discard, token)
            raise
    # A browser puts what follows the # into no request, so it reaches no log and no Referer.
    fields = {"follow": f"{body.model}@{body.channel}", "token": token.token}
    url = f"{origin}{PAGE_PATH}#{urlencode(fields, safe='@')}"
    qr_code = await asyncio.to_thread(lambda: segno.make_qr(url).svg_data_uri(light="white"))
    return PhoneLinkView.model_validate(
        {"url": url, "qr_code": qr_code, "token_id": token.id, "expires_at": token.expires_at}
    )


@router.get(PAGE_PATH, include_in_schema=False)
async def show_phone_page(request: Request) -> Response:
    """It holds nothing of the service's: its script takes the rest from the link."""
    response = Page(request).render("phone", runs_models=True)
    # Isolated from other sites, a page gets a clock that ticks in microseconds.
    response.headers["Cross-Origin-Opener-Policy"] = "same-origin"
    response.headers["Cross-Origin-Embedder-Policy"] = "require-corp"
    return response
