from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from scralign_service.auth.permissions import Admin, Reader
from scralign_service.datasets import checks, deletion, service, uploads
from scralign_service.datasets.schemas import DatasetList, DatasetView, UploadForm, UploadView
from scralign_service.errors import InvalidError, MissingError
from scralign_service.http.body_limit import allow_body
from scralign_service.http.dependencies import CurrentBackend, Transaction
from scralign_service.http.paging import Paging
from scralign_service.http.schemas import Name
from scralign_service.learning.data import DatasetReport
from scralign_service.learning.errors import describe_fields

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

# Each check has a process. This bounds their memory, and leaves other requests their threads.
_CHECKS_AT_ONCE = anyio.CapacityLimiter(4)
_UPLOAD_BODY = {"content": {"multipart/form-data": {"schema": UploadForm.model_json_schema()}}}


async def _admins_upload(
    _: Admin, request: Request, backend: CurrentBackend
) -> AsyncIterator[UploadForm]:
    """FastAPI would read `Form` and `File` parameters before it checks the token."""
    allow_body(request, backend.settings.max_upload_bytes)
    try:
        form = await request.form(max_files=1, max_fields=8)
    except ClientDisconnect as error:
        raise InvalidError("file: the upload was interrupted") from error
    try:
        yield _validated(dict(form))
    finally:
        await form.close()


def _validated(fields: dict[str, object]) -> UploadForm:
    try:
        return UploadForm.model_validate(fields)
    except ValidationError as error:
        raise InvalidError(describe_fields(error.errors())) from error


@router.post("", status_code=HTTPStatus.CREATED, openapi_extra={"requestBody": _UPLOAD_BODY})
async def upload_dataset(
    form: Annotated[UploadForm, Depends(_admins_upload, scope="function")], backend: CurrentBackend
) -> UploadView:
    """Check a zip of a data set, or of images alone for `backgrounds`, and keep a snapshot.

    The `report` and the counts describe the upload as it came, and list up to 1,000 problems. A
    refusal stores nothing, and carries the `report` if there is one. `strict` refuses any error or
    warning. A licence file in the zip follows the `licence` text.
    """
    return await anyio.to_thread.run_sync(
        uploads.add_snapshot, backend, form, limiter=_CHECKS_AT_ONCE
    )


@router.get("")
def list_datasets(_: Reader, session: Transaction, page: Paging) -> DatasetList:
    """The newest snapshot of each name."""
    datasets, cursor = service.list_datasets(session, page)
    return DatasetList.model_validate({"datasets": datasets, "next_cursor": cursor})


@router.get("/{name}")
def get_dataset(_: Reader, session: Transaction, name: Name) -> DatasetView:
    return DatasetView.model_validate(service.get_dataset(session, name))


@router.get("/{name}/snapshots")
def list_snapshots(_: Reader, session: Transaction, page: Paging, name: Name) -> DatasetList:
    """The newest first."""
    snapshots, cursor = service.list_snapshots(session, name, page)
    return DatasetList.model_validate({"datasets": snapshots, "next_cursor": cursor})


@router.get("/{name}/report")
def get_report(_: Reader, backend: CurrentBackend, name: Name) -> DatasetReport:
    """What `scralign dataset check --json` gives, with up to 10,000 problems and 10,000 notes."""
    return DatasetReport.model_validate(checks.get_check(backend, name).report)


@router.get("/{name}/contact-sheet", response_class=Response)
def get_contact_sheet(_: Admin, backend: CurrentBackend, name: Name) -> Response:
    """A JPEG of some shapes with their numbered points. It needs an admin token."""
    if sheet := checks.get_check(backend, name).contact_sheet:
        return Response(sheet, media_type="image/jpeg")
    raise MissingError(f"the data set {name!r} has no faces to show")


@router.get("/{name}/file", response_class=StreamingResponse)
def download_dataset(_: Admin, backend: CurrentBackend, name: Name) -> StreamingResponse:
    """An uncompressed zip of the snapshot. It needs an admin token."""
    snapshot = checks.get_downloadable(backend, name)
    return StreamingResponse(
        service.stream_archive(backend.storage, snapshot),
        media_type="application/zip",
        headers={"Content-Disposition": f'attachment; filename="{snapshot.name}.zip"'},
    )


@router.delete("/{name}", status_code=HTTPStatus.NO_CONTENT)
def delete_dataset(_: Admin, backend: CurrentBackend, name: Name, force: bool = False) -> None:
    """Delete all of a name's snapshots, or a hash's snapshot under every name.

    Answers 409 while an unfinished job uses the data, or while a version that was trained on it
    exists. `force` overrides the second: the version keeps its lineage and its picture of worst
    fits, but cannot be trained again.
    """
    deletion.delete_dataset(backend, name, force=force)
