from typing import Annotated

from pydantic import Field, StringConstraints

from scralign._protocol import MAX_LABEL_LENGTH
from scralign_service.schemas import Name, RequestBody, VersionNumber, View
from scralign_service.telemetry.histogram import BUCKET_COUNT

MAX_BUCKET_FRAMES = 10**12

Label = Annotated[
    str, StringConstraints(min_length=1, max_length=MAX_LABEL_LENGTH, pattern=r"^\P{Cc}*$")
]
BucketIndex = Annotated[int, Field(ge=0, lt=BUCKET_COUNT)]
FrameCount = Annotated[int, Field(ge=1, le=MAX_BUCKET_FRAMES)]


class Durations(RequestBody):
    total_ns: int = Field(ge=0, lt=2**64)
    buckets: dict[BucketIndex, FrameCount] = Field(min_length=1)


class Batch(RequestBody):
    id: Name
    model: Name
    version: VersionNumber
    device_type: Label
    kernel_target: Label = "unknown"
    runtime_version: Label = "unknown"
    frame: Durations


class BatchResult(View):
    duplicate: bool


class Group(View):
    model: str
    version: int
    device_type: str
    frames: int
    fps: float
    mean_us: float
    p50_us: float
    p95_us: float
    p99_us: float
    kernel_targets: list[str]


class Summary(View):
    groups: list[Group]
