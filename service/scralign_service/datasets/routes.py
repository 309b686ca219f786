from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from scralign_service.auth.permissions import Admin
from scralign_service.body_limit import allow_body
from scralign_service.datasets import service
from scralign_service.datasets.schemas import DatasetList, DatasetView, UploadForm
from scralign_service.dependencies import CurrentBackend, Transaction
from scralign_service.errors import InvalidError
from scralign_service.learning.errors import describe_fields
from scralign_service.schemas import Name

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_UPLOAD_SCHEMA = {
    "type": "object",
    "required": ["name", "file"],
    "properties": {"name": {"type": "string"}, "file": {"type": "string", "format": "binary"}},
}


async def _admins_upload(
    _: Admin, request: Request, backend: CurrentBackend
) -> AsyncIterator[UploadForm]:
    """FastAPI would read `Form` and `File` parameters before it checks the token."""
    allow_body(request, backend.settings.max_upload_bytes)
    try:
        form = await request.form(max_files=1, max_fields=8)
    except ClientDisconnect as error:
        raise InvalidError("file: the upload was broken off") from error
    try:
        yield _validated(dict(form))
    finally:
        await form.close()


def _validated(fields: dict[str, object]) -> UploadForm:
    try:
        return UploadForm.model_validate(fields)
    except ValidationError as error:
        raise InvalidError(describe_fields(error.errors())) from error


@router.post(
    "",
    status_code=HTTPStatus.CREATED,
    openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": _UPLOAD_SCHEMA}}}},
)
def upload_dataset(
    form: Annotated[UploadForm, Depends(_admins_upload)],
    backend: CurrentBackend,
    session: Transaction,
) -> DatasetView:
    snapshot = service.add_snapshot(backend, session, form.name, form.file.file)
    return DatasetView.model_validate(snapshot)


@router.get("")
def list_datasets(_: Admin, session: Transaction) -> DatasetList:
    return DatasetList.model_validate({"datasets": service.list_datasets(session)})


@router.get("/{name}")
def get_dataset(_: Admin, session: Transaction, name: Name) -> DatasetView:
    return DatasetView.model_validate(service.get_dataset(session, name))
