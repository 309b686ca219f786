from http import HTTPStatus
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Cookie, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.templating import Jinja2Templates

from scralign_service.auth.permissions import Admin
from scralign_service.dashboard import service
from scralign_service.dashboard.schemas import LinkView
from scralign_service.dependencies import Transaction
from scralign_service.errors import MissingError

router = APIRouter(tags=["dashboard"])

_FOLDER = Path(__file__).parent
_TEMPLATES = Jinja2Templates(_FOLDER / "templates")
_ASSETS = {
    "plotly.min.js": Path(str(files("plotly") / "package_data" / "plotly.min.js")),
    **{file.name: file for file in (_FOLDER / "static").iterdir()},
}
_COOKIE = "scralign_dashboard"
_PAGE_HEADERS = {
    # Plotly styles its charts inline.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@router.post("/v1/dashboard/links", status_code=HTTPStatus.CREATED)
def create_link(_: Admin, session: Transaction) -> LinkView:
    return service.create_link(session)


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return RedirectResponse(service.PAGE_PATH)


@router.get(service.PAGE_PATH, include_in_schema=False)
def show_page(
    request: Request,
    session: Transaction,
    model: str | None = None,
    key: str = "",
    remembered_key: Annotated[str, Cookie(alias=_COOKIE)] = "",
) -> Response:
    key = key or remembered_key
    if not service.opens_dashboard(session, key):
        return _TEMPLATES.TemplateResponse(
            request, "signed_out.html", status_code=HTTPStatus.UNAUTHORIZED, headers=_PAGE_HEADERS
        )
    context = service.fleet_page(session, model)
    page = _TEMPLATES.TemplateResponse(request, "fleet.html", context, headers=_PAGE_HEADERS)
    secure = request.url.scheme == "https"
    page.set_cookie(_COOKIE, key, path=service.PAGE_PATH, httponly=True, secure=secure)
    return page


@router.get(service.PAGE_PATH + "/static/{name}", include_in_schema=False)
async def get_asset(name: str) -> Response:
    if name not in _ASSETS:
        raise MissingError(f"the dashboard has no file named {name!r}")
    return FileResponse(_ASSETS[name])
