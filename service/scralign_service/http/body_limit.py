"""Bounds request bodies. A route that takes a file raises its limit once it knows the caller."""

import asyncio
from http import HTTPStatus
from pathlib import Path

from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

DEFAULT_LIMIT_BYTES = 256 * 2**10
# Bodies under the default limit are parsed in memory, before the token is checked. Past their
# first bytes they share one budget, so that many at once cannot fill it or keep small ones out.
SMALL_BODY_BYTES = 16 * 2**10
SHARED_BUDGET_BYTES = 8 * 2**20
_LIMIT_KEY = "scralign.body_limit"


def allow_body(request: Request, limit_bytes: int) -> None:
    """For a body that goes to disk as it arrives."""
    request.scope[_LIMIT_KEY] = limit_bytes


async def save_body(request: Request, file: Path, limit_bytes: int) -> None:
    allow_body(request, limit_bytes)
    with file.open("wb") as target:
        async for chunk in request.stream():
            await asyncio.to_thread(target.write, chunk)


class BodyLimit:
    """Starlette's own limit is fixed before the token is checked, and does not say what it is."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._budget = SHARED_BUDGET_BYTES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = borrowed = 0

        # FastAPI rewrites any exception but its own from reading a body as a bare 400.
        def check(size: int) -> None:
            limit = scope.get(_LIMIT_KEY, DEFAULT_LIMIT_BYTES)
            if size > limit:
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                    f"the request body is over the limit of {limit:,} bytes",
                )

        async def receive_within_limit() -> Message:
            nonlocal received, borrowed
            if not received:
                check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            if (more := received - SMALL_BODY_BYTES - borrowed) > 0 and _LIMIT_KEY not in scope:
                if more > self._budget:
                    raise HTTPException(
                        HTTPStatus.SERVICE_UNAVAILABLE,
                        "the service is reading too many large requests; try again",
                        {"Retry-After": "5"},
                    )
                self._budget -= more
                borrowed += more
            return message

        try:
            is_http = scope["type"] == "http"
            await self.app(scope, receive_within_limit if is_http else receive, send)
        finally:
            self._budget += borrowed
