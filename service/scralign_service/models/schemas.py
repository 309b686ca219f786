from datetime import datetime
from typing import Any

from scralign_service.schemas import RequestBody, VersionNumber, View


class Promotion(RequestBody):
    version: VersionNumber


class ReleaseView(View):
    """All that a device learns of a version."""

    model: str
    version: int
    sha256: str
    size_bytes: int


class VersionView(ReleaseView):
    lineage: dict[str, Any]
    report: dict[str, Any]
    created_at: datetime


class VersionList(View):
    versions: list[VersionView]


class ModelView(View):
    name: str
    latest: int
    channels: dict[str, int]


class ModelList(View):
    models: list[ModelView]
