"""What all pages share: their templates, their headers, and errors as pages."""

import base64
import hashlib
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import BeforeValidator

from scralign_service.auth.sessions import SignedOutError, Viewer, Visitor, remember_link
from scralign_service.auth.tables import Scope
from scralign_service.dashboard.assets import asset_url, map_style_ids
from scralign_service.dashboard.formats import FILTERS
from scralign_service.errors import RequestError
from scralign_service.learning.errors import describe_fields

# Plotly adds an empty <style>, and then its rules through the CSSOM, which needs no permission.
_EMPTY = base64.b64encode(hashlib.sha256().digest()).decode()
_POLICY = (
    "default-src 'none'; script-src {scripts}; connect-src 'self'; "
    f"style-src 'self' 'sha256-{_EMPTY}'; img-src 'self' data:; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(FILTERS)
_TEMPLATES.globals.update(asset_url=asset_url, map_style_ids=map_style_ids)

# A form sends a choice of "all" as an empty value.
BlankIsNone = BeforeValidator(lambda value: value or None)


class Page:
    def __init__(self, request: Request, visitor: Visitor | None = None) -> None:
        self._request = request
        self._visitor = visitor

    @property
    def logged_in(self) -> bool:
        """Whoever holds only a link sees no data set's images or file names."""
        return self._visitor is not None and self._visitor.scope != Scope.DASHBOARD

    def address(self, path: str | None = None, **changes: object) -> str:
        """This page's address with other parameters, and without a link's key."""
        query = {**self._request.query_params, **changes, "key": None}
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{path or self._request.url.path}?{given}".removesuffix("?")

    def render(
        self,
        template: str,
        status: int = HTTPStatus.OK,
        *,
        runs_models: bool = False,
        **context: Any,
    ) -> Response:
        text = _TEMPLATES.get_template(f"{template}.html").render(
            context,
            visitor=self._visitor,
            logged_in=self.logged_in,
            can_edit=self._visitor is not None and self._visitor.can_edit,
            address=self.address,
            service_url=str(self._request.base_url).rstrip("/"),
        )
        scripts = "'self' 'wasm-unsafe-eval'" if runs_models else "'self'"
        headers = _HEADERS | {"Content-Security-Policy": _POLICY.format(scripts=scripts)}
        # A data set's file names may hold bytes that are not UTF-8.
        response = HTMLResponse(text.encode(errors="replace"), status, headers)
        remember_link(self._request, response)
        return response


async def _page(request: Request, visitor: Viewer) -> Page:
    request.state.page = page = Page(request, visitor)
    return page


CurrentPage = Annotated[Page, Depends(_page)]


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def answer_or_explain(request: Request) -> Response:
            try:
                return await answer(request)
            except (RequestError, RequestValidationError) as error:
                return _explain(getattr(request.state, "page", None) or Page(request), error)

        return answer_or_explain


def _explain(page: Page, error: RequestError | RequestValidationError) -> Response:
    if isinstance(error, SignedOutError):
        return page.render("login", error.status, then=page.address(), problem=None)
    if isinstance(error, RequestError):
        status, problem = error.status, str(error)
    else:
        status, problem = HTTPStatus.UNPROCESSABLE_ENTITY, describe_fields(error.errors())
    return page.render("error", status, heading=status.phrase, problem=problem)


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute)
