from dataclasses import replace
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from scralign_service.auth.permissions import Admin, AnyToken, Reader
from scralign_service.auth.tables import Scope
from scralign_service.errors import InvalidError, MissingError
from scralign_service.http.dependencies import CurrentBackend, Transaction
from scralign_service.http.downloads import send_file
from scralign_service.http.paging import Paging, paginate
from scralign_service.http.schemas import Name, VersionNumber
from scralign_service.models import versions
from scralign_service.models.releases import get_pullable_version
from scralign_service.models.schemas import (
    Installation,
    ModelList,
    ModelView,
    ReleaseView,
    SignedRelease,
    SignedVersion,
    VersionList,
    VersionView,
)
from scralign_service.models.tables import Model, Version
from scralign_service.models.uploads import receive_version

router = APIRouter(prefix="/v1/models", tags=["models"])

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.get("")
def list_models(_: Reader, session: Transaction, page: Paging) -> ModelList:
    models, cursor = paginate(session, versions.live_models(), page, Model.name)
    return ModelList.model_validate({"models": models, "next_cursor": cursor})


@router.get("/{name}")
def get_model(_: Reader, session: Transaction, name: Name) -> ModelView:
    return ModelView.model_validate(versions.get_model(session, name))


@router.delete("/{name}", status_code=HTTPStatus.NO_CONTENT)
def delete_model(_: Admin, session: Transaction, name: Name) -> None:
    """Delete every version of a model that has no channels."""
    versions.delete_model(session, name)


@router.get("/{name}/versions")
def list_versions(_: Reader, session: Transaction, name: Name, page: Paging) -> VersionList:
    query = versions.live_versions(versions.get_model(session, name).name)
    page = replace(page, limit=versions.affordable_count(session, query, page.limit))
    rows, cursor = paginate(session, versions.with_metadata(query), page, Version.version)
    return VersionList.model_validate({"versions": rows, "next_cursor": cursor})


@router.post(
    "/{name}/versions",
    status_code=HTTPStatus.CREATED,
    responses={200: {"model": VersionView, "description": "The model has this file already."}},
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def upload_version(
    caller: Admin, backend: CurrentBackend, request: Request, response: Response, name: Name
) -> VersionView:
    """Add a `.scrm` file that was trained elsewhere. The runtime's loader checks it."""
    if request.headers.get("Content-Type", "").startswith("multipart/"):
        raise InvalidError("send the file itself as the body, as `curl --data-binary @FILE` does")
    version, is_new = await receive_version(request, backend, name, caller.name)
    response.status_code = HTTPStatus.CREATED if is_new else HTTPStatus.OK
    return VersionView.model_validate(version)


@router.get("/{name}/versions/{number}")
def get_version(
    caller: AnyToken,
    request: Request,
    session: Transaction,
    name: Name,
    number: VersionNumber,
    installation: Installation = "",
) -> SignedVersion | SignedRelease:
    """A device gets no lineage and no report."""
    version = get_pullable_version(session, caller, name, number)
    release = ReleaseView.model_validate(version)
    signature = request.app.state.signer.sign(release, installation)
    if caller.scope == Scope.DEVICE:
        return SignedRelease(**dict(release), signature=signature)
    return SignedVersion(**dict(VersionView.model_validate(version)), signature=signature)


@router.delete("/{name}/versions/{number}", status_code=HTTPStatus.NO_CONTENT)
def delete_version(_: Admin, session: Transaction, name: Name, number: VersionNumber) -> None:
    """Refused while a channel points at the version. Its number is never used again."""
    versions.delete_version(session, name, number)


@router.head("/{name}/versions/{number}/file", include_in_schema=False)
@router.get(
    "/{name}/versions/{number}/file", response_class=Response, responses={200: {"content": _FILE}}
)
def download_model(
    caller: AnyToken, backend: CurrentBackend, request: Request, name: Name, number: VersionNumber
) -> Response:
    """Honours If-None-Match, Range and If-Range. The ETag is the quoted SHA-256."""
    with backend.sessions() as session:
        version = get_pullable_version(session, caller, name, number)
    filename = f"{name}-{number}.scrm"
    return send_file(
        request, backend.storage, "models", version.sha256, version.size_bytes, filename
    )


@router.get("/{name}/versions/{number}/worst-fits", response_class=Response)
def download_worst_fits(
    _: Admin, backend: CurrentBackend, session: Transaction, name: Name, number: VersionNumber
) -> Response:
    """A JPEG of the validation faces that the version fits worst."""
    if sha256 := versions.get_version(session, name, number).worst_fits_sha256:
        return Response(backend.storage.read("pictures", sha256), media_type="image/jpeg")
    raise MissingError(f"{name}@{number} was uploaded, so it has no picture of its worst fits")
