"""Bounds request bodies. A route that needs more raises its limit once it knows the caller."""

from http import HTTPStatus

from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

DEFAULT_LIMIT_BYTES = 256 * 2**10
_LIMIT_KEY = "scralign.body_limit"


def allow_body(request: Request, limit_bytes: int) -> None:
    request.scope[_LIMIT_KEY] = limit_bytes


class BodyLimit:
    """Starlette's own limit is fixed before the token is checked, and does not say what it is."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        def check(size: int) -> None:
            limit = scope.get(_LIMIT_KEY, DEFAULT_LIMIT_BYTES)
            if size > limit:
                # FastAPI rewrites any other exception from reading a body as a bare 400.
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                    f"the request body is over the limit of {limit:,} bytes",
                )

        async def receive_within_limit() -> Message:
            nonlocal received
            if not received:
                check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        await self.app(scope, receive_within_limit if scope["type"] == "http" else receive, send)
