from http import HTTPStatus

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from scralign_service.auth.permissions import Admin
from scralign_service.dashboard import assets, fleet, jobs, login, models, phone_link, service
from scralign_service.dashboard.schemas import LinkView
from scralign_service.http.dependencies import Transaction

router = APIRouter(tags=["dashboard"])
for part in (fleet, models, jobs, phone_link, login, assets):
    router.include_router(part.router, prefix=service.PAGE_PATH, include_in_schema=False)


@router.post("/v1/dashboard/links", status_code=HTTPStatus.CREATED)
def create_link(_: Admin, session: Transaction) -> LinkView:
    return service.create_link(session)


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return RedirectResponse(service.PAGE_PATH)
