from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, StringConstraints, WithJsonSchema
from starlette.datastructures import UploadFile

from scralign._labels.limits import MAX_LICENCE_BYTES
from scralign_service.http.paging import Page
from scralign_service.http.schemas import Name, RequestBody, View
from scralign_service.learning.data import DatasetReport


class UploadForm(RequestBody):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    name: Name
    file: Annotated[UploadFile, WithJsonSchema({"type": "string", "format": "binary"})]
    licence: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=MAX_LICENCE_BYTES)
    ] = ""
    strict: bool = False


class SnapshotReference(View):
    name: str
    sha256: str


class DatasetView(SnapshotReference):
    size_bytes: int
    images: int
    faces: int
    points: int | None
    licence: str | None
    errors: int | None
    warnings: int | None
    created_at: datetime


class UploadView(DatasetView):
    report: DatasetReport


class DatasetList(Page):
    datasets: list[DatasetView]
