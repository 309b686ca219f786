"""Checks an uploaded model's metadata, which the loader does not read but the service does."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from scralign import Aligner, ModelError
from scralign_service.child import Report
from scralign_service.learning.errors import describe_fields
from scralign_service.learning.scheme import PointList, Scheme

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 32


class _StoredScheme(Scheme):
    source_points: PointList | None
    source_point_count: int = Field(strict=True)

    def fits(self, point_count: int) -> bool:
        named = [point for points in self.point_fields().values() for point in points]
        sources = self.source_points or range(self.source_point_count)[: point_count + 1]
        return (
            max(named, default=0) < point_count
            and len(sources) == point_count
            and max(sources) < self.source_point_count
        )


class Metadata(BaseModel):
    scheme: _StoredScheme
    licence: str | None = None
    provenance: dict[str, Any] = {}
    report: dict[str, Any] = {}


def inspect_model(_: Report, file: Path) -> tuple[str, str, Metadata]:
    """Its SHA-256, the runtime that it needs, and its metadata. For a child process."""
    content = file.read_bytes()
    try:
        aligner = Aligner(content)
        metadata = read_metadata(aligner)
    except ModelError as error:
        raise ModelError(f"the body is not a usable model: {error}") from error
    return hashlib.sha256(content).hexdigest(), aligner.needed_runtime, metadata


def read_metadata(aligner: Aligner) -> Metadata:
    fields = aligner.metadata
    try:
        size, depth = len(json.dumps(fields, ensure_ascii=False).encode()), _depth(fields)
    except RecursionError:
        size, depth = 0, MAX_DEPTH + 1
    except ValueError as error:
        raise ModelError(f"its metadata is not valid text: {error}") from error
    if size > MAX_BYTES or depth > MAX_DEPTH:
        raise ModelError(f"its metadata is over {MAX_BYTES:,} bytes or {MAX_DEPTH} levels")
    try:
        metadata = Metadata.model_validate(fields)
    except ValidationError as error:
        raise ModelError(describe_fields(error.errors(), "metadata")) from error
    if not metadata.scheme.fits(aligner.point_count):
        raise ModelError(f"metadata.scheme: is not for the model's {aligner.point_count} points")
    return metadata


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
