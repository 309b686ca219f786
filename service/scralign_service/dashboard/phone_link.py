"""The page that makes a QR code for a phone."""

from typing import Annotated

from fastapi import Response

from scralign_service.dashboard.fleet import choose_model
from scralign_service.dashboard.pages import BlankIsNone, CurrentPage, page_router
from scralign_service.http.dependencies import Transaction
from scralign_service.http.schemas import Name
from scralign_service.phone.addresses import network_addresses

router = page_router()


@router.get("/phone")
def show_phone_link(
    page: CurrentPage, session: Transaction, model: Annotated[Name | None, BlankIsNone] = None
) -> Response:
    chosen, names = choose_model(session, model)
    if chosen is None:
        return page.render("no_models", section="models")
    return page.render("phone_link", model=chosen, names=names, addresses=network_addresses())
