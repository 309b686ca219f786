"""Origins, as browsers name the site that a request comes from."""

import re
from typing import Annotated

from pydantic import AfterValidator, StringConstraints
from starlette.datastructures import Headers
from starlette.requests import Request

# Apps that wrap a page have schemes of their own, such as capacitor://localhost.
_ORIGIN = re.compile(
    r"([a-z][a-z0-9+.-]*)://([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::([1-9][0-9]{0,4}))?/?"
)
_DEFAULT_PORTS = {"http": "80", "https": "443"}


def _as_browsers_send_it(text: str) -> str:
    if not (match := _ORIGIN.fullmatch(text.strip().lower())):
        raise ValueError(
            f"{text!r} is not an origin such as https://example.com or http://localhost:3000, "
            "in ASCII and with no path or wildcard"
        )
    scheme, host, port = match.groups()
    return f"{scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS.get(scheme)) else f":{port}")


Origin = Annotated[str, StringConstraints(max_length=300), AfterValidator(_as_browsers_send_it)]


def is_cross_origin(headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site only to HTTPS and to localhost."""
    if (site := headers.get("Sec-Fetch-Site")) is not None:
        return site not in ("same-origin", "none")
    origin = headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != headers.get("Host")


def own_origin(request: Request) -> str:
    """The service's, as the caller sees it. A proxy may hide that, but a page's POST names it."""
    origin = request.headers.get("Origin", "")
    if _ORIGIN.fullmatch(origin) and not is_cross_origin(request.headers):
        return origin
    return str(request.base_url).rstrip("/")
