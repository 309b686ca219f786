import asyncio
from http import HTTPStatus

from fastapi import APIRouter, Request
from sqlalchemy import select

from scralign_service.auth.permissions import Admin, AnyToken, Reader
from scralign_service.http.dependencies import Transaction
from scralign_service.http.paging import Paging, paginate
from scralign_service.http.schemas import ChannelName, Name
from scralign_service.models import channels, releases
from scralign_service.models.schemas import (
    ChannelList,
    ChannelRelease,
    ChannelView,
    History,
    Installation,
    Promotion,
    PublicKey,
    ReleaseView,
    Rollback,
)
from scralign_service.models.tables import Channel, ChannelEvent
from scralign_service.models.versions import get_model

router = APIRouter(tags=["channels"])

_CHANNEL = "/v1/models/{name}/channels/{channel}"


@router.get(_CHANNEL)
async def resolve_channel(
    caller: AnyToken,
    request: Request,
    name: Name,
    channel: ChannelName,
    installation: Installation = "",
    runtime: releases.Runtime = "",
) -> ChannelRelease:
    """What this installation is to run, signed. Without one, the channel's main version."""

    def look_up() -> tuple[ReleaseView, int]:
        with request.app.state.backend.sessions() as session:
            return releases.resolve_channel(session, caller, name, channel, installation, runtime)

    # The event loop's own threads: uploads and pages cannot use these up.
    release, sequence = await asyncio.to_thread(look_up)
    signature = request.app.state.signer.sign(release, installation, channel, sequence)
    return ChannelRelease(**dict(release), channel=channel, sequence=sequence, signature=signature)


@router.get("/v1/signing-key")
async def get_signing_key(_: AnyToken, request: Request) -> PublicKey:
    """The Ed25519 public key, in base64, that checks the service's signatures."""
    return PublicKey(public_key=request.app.state.signer.public_key)


@router.get("/v1/models/{name}/channels")
def list_channels(_: Reader, session: Transaction, name: Name, page: Paging) -> ChannelList:
    query = select(Channel).where(Channel.model == get_model(session, name).name)
    rows, cursor = paginate(session, query, page, Channel.name)
    return ChannelList(channels=[ChannelView.of(row) for row in rows], next_cursor=cursor)


@router.put(_CHANNEL)
def promote(
    caller: Admin, session: Transaction, name: Name, channel: ChannelName, body: Promotion
) -> ChannelView:
    """Point the channel at a version, for all its devices or for a percentage of them."""
    options = body.model_dump(exclude={"version"})
    row = channels.promote(session, name, channel, body.version, actor=caller.name, **options)
    return ChannelView.of(row)


@router.post(_CHANNEL + "/rollback")
def roll_back(
    caller: Admin,
    session: Transaction,
    name: Name,
    channel: ChannelName,
    body: Rollback | None = None,
) -> ChannelView:
    """End the roll-out or, if there is none, go back to the channel's previous version."""
    options = dict(body or Rollback())
    return ChannelView.of(channels.roll_back(session, name, channel, actor=caller.name, **options))


@router.get(_CHANNEL + "/history")
def get_history(
    _: Reader, session: Transaction, name: Name, channel: ChannelName, page: Paging
) -> History:
    """The newest first. A deleted channel keeps its history."""
    query = channels.history(name, channel)
    events, cursor = paginate(session, query, page, ChannelEvent.id, descending=True)
    if not events:
        channels.get_channel(session, name, channel)
    return History.model_validate({"history": events, "next_cursor": cursor})


@router.delete(_CHANNEL, status_code=HTTPStatus.NO_CONTENT)
def delete_channel(caller: Admin, session: Transaction, name: Name, channel: ChannelName) -> None:
    channels.delete_channel(session, name, channel, actor=caller.name)
