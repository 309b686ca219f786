"""The outermost middleware: counts, times and logs each request, and answers for its failure."""

import logging
import time
from functools import cache
from http import HTTPMethod

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scralign_service.http.problems import render_problem

_REQUESTS = Counter("scralign_requests", "Requests answered.", ("method", "route", "status"))
_SECONDS = Histogram(
    "scralign_request_seconds",
    "Time to answer a request.",
    ("method", "route"),
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300),
)
_METHODS = frozenset(HTTPMethod)

logger = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        status = 0

        async def note_status(message: Message) -> None:
            nonlocal status
            status = status or message["status"]
            await send(message)

        began = time.perf_counter()
        try:
            await self.app(scope, receive, note_status)
        except Exception as error:
            if status:
                raise
            await render_problem(error)(scope, receive, note_status)
        finally:
            _record(scope, int(status), time.perf_counter() - began)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # Labels come from fixed sets, so that callers cannot make the metrics grow.
    method = scope["method"] if scope["method"] in _METHODS else "other"
    route = getattr(scope.get("route"), "path", "other")
    requests, times, level = _instruments(method, route, status)
    requests.inc()
    times.observe(seconds)
    if logger.isEnabledFor(level):
        # No query and no address: the one holds dashboard keys, and the other identifies a device.
        fields = {
            "method": method,
            "path": scope["path"][:200] if route != "other" else route,
            "status": status,
            "ms": round(seconds * 1000, 1),
            "caller": scope.get("scralign.caller"),
        }
        logger.log(level, "request", extra=fields)


@cache
def _instruments(method: str, route: str, status: int) -> tuple[Counter, Histogram, int]:
    """A fleet's routine requests, and its floods, are counted but would drown the log."""
    is_polling = method in ("GET", "OPTIONS") or route == "/v1/telemetry"
    routine = status == 429 or (status < 400 and is_polling)
    level = logging.DEBUG if routine else logging.INFO
    return _REQUESTS.labels(method, route, status), _SECONDS.labels(method, route), level
