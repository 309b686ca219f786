from http import HTTPStatus

from fastapi import APIRouter, Response

from scralign_service.auth.permissions import Admin, AdminOrDevice
from scralign_service.auth.tables import Scope
from scralign_service.dependencies import CurrentBackend, Transaction
from scralign_service.models import service
from scralign_service.models.schemas import (
    ModelList,
    ModelView,
    Promotion,
    ReleaseView,
    VersionList,
    VersionView,
)
from scralign_service.schemas import ChannelName, Name, VersionNumber

router = APIRouter(prefix="/v1/models", tags=["models"])


@router.get("")
def list_models(_: Admin, session: Transaction) -> ModelList:
    return ModelList.model_validate({"models": service.list_models(session)})


@router.get("/{name}")
def get_model(_: Admin, session: Transaction, name: Name) -> ModelView:
    return ModelView.model_validate(service.get_model(session, name))


@router.get("/{name}/versions")
def list_versions(_: Admin, session: Transaction, name: Name) -> VersionList:
    return VersionList.model_validate({"versions": service.list_versions(session, name)})


@router.get("/{name}/versions/{number}")
def get_version(
    scope: AdminOrDevice, session: Transaction, name: Name, number: VersionNumber
) -> VersionView | ReleaseView:
    view = VersionView if scope == Scope.ADMIN else ReleaseView
    return view.model_validate(service.get_pullable_version(session, scope, name, number))


@router.get("/{name}/versions/{number}/file", response_class=Response)
def download_model(
    scope: AdminOrDevice,
    backend: CurrentBackend,
    session: Transaction,
    name: Name,
    number: VersionNumber,
) -> Response:
    version = service.get_pullable_version(session, scope, name, number)
    return Response(
        backend.storage.read("models", version.sha256),
        media_type="application/octet-stream",
        headers={"Content-Disposition": f'attachment; filename="{name}-{number}.scrm"'},
    )


@router.get("/{name}/versions/{number}/worst-fits", response_class=Response)
def download_worst_fits(
    _: Admin, backend: CurrentBackend, session: Transaction, name: Name, number: VersionNumber
) -> Response:
    sha256 = service.get_version(session, name, number).worst_fits_sha256
    return Response(backend.storage.read("pictures", sha256), media_type="image/jpeg")


@router.get("/{name}/channels/{channel}")
def resolve_channel(
    scope: AdminOrDevice, session: Transaction, name: Name, channel: ChannelName
) -> ReleaseView:
    return ReleaseView.model_validate(service.resolve_channel(session, scope, name, channel))


@router.put("/{name}/channels/{channel}")
def set_channel(
    _: Admin, session: Transaction, name: Name, channel: ChannelName, body: Promotion
) -> ReleaseView:
    return ReleaseView.model_validate(service.set_channel(session, name, channel, body.version))


@router.delete("/{name}/channels/{channel}", status_code=HTTPStatus.NO_CONTENT)
def delete_channel(_: Admin, session: Transaction, name: Name, channel: ChannelName) -> None:
    service.delete_channel(session, name, channel)
