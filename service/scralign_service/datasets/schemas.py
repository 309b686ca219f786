from datetime import datetime

from pydantic import ConfigDict
from starlette.datastructures import UploadFile

from scralign_service.schemas import Name, RequestBody, View


class UploadForm(RequestBody):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    name: Name
    file: UploadFile


class SnapshotReference(View):
    name: str
    sha256: str


class DatasetView(SnapshotReference):
    size_bytes: int
    images: int
    faces: int
    points: int | None
    licence: str | None
    created_at: datetime


class DatasetList(View):
    datasets: list[DatasetView]
