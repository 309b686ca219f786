"""Lets pages of other origins call the REST routes, if a token or the settings name the origin.

A preflight carries no token, so any current token's origin passes it. The request that follows must
bring a token that names the origin. Cookies are never allowed.
"""

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from scralign._protocol import SENT_AT_HEADER
from scralign_service.auth.gate import Gate
from scralign_service.errors import ForbiddenError
from scralign_service.http.origins import is_cross_origin

# In a request's scope: the origin that its token must name.
ORIGIN_KEY = "scralign.origin"


class Cors:
    def __init__(self, app: ASGIApp, gate: Gate, allowed_origins: tuple[str, ...]) -> None:
        self.app = app
        self._gate, self._allowed_origins = gate, allowed_origins
        self._with_cors = CORSMiddleware(
            app,
            allow_origin_regex=".*",
            allow_methods=("GET", "HEAD", "POST", "PUT", "DELETE"),
            allow_headers=(
                *("Authorization", "Idempotency-Key", SENT_AT_HEADER),
                *("If-None-Match", "If-Range", "Range"),
            ),
            expose_headers=("Content-Range", "ETag", "Retry-After"),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_rest = scope["type"] == "http" and scope["path"].startswith("/v1/")
        app = await self._choose(scope) if is_rest else self.app
        await app(scope, receive, send)

    async def _choose(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        origin = headers.get("Origin")
        if origin is None or not is_cross_origin(headers):
            return self.app
        if origin in self._allowed_origins:
            return self._with_cors
        if await self._gate.any_token_names(origin):
            scope[ORIGIN_KEY] = origin
            return self._with_cors
        if scope["method"] == "OPTIONS":
            raise ForbiddenError(
                f"pages of {origin[:300]} may not call this service; name that origin in a token's "
                "`origins`, or in SCRALIGN_ALLOWED_ORIGINS"
            )
        return self.app
