from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, model_validator

from scralign._protocol import INSTALLATION_PATTERN, MAX_LABEL_LENGTH
from scralign_service.http.schemas import Name, VersionNumber, View
from scralign_service.telemetry.tally import BUCKET_COUNT
from scralign_service.telemetry.windows import WindowName

MAX_BUCKET_FRAMES = 10**12
_WINDOWS = (
    "In slots aligned in UTC, the current one included: an hour is 60 minutes, a day 24 hours, "
    "a week 28 slots of 6 hours, a month 30 days and a year 53 weeks."
)

Label = Annotated[
    str,
    StringConstraints(
        min_length=1, max_length=MAX_LABEL_LENGTH, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$"
    ),
]
Installation = Annotated[str, StringConstraints(pattern=f"^{INSTALLATION_PATTERN}$")]
BucketIndex = Annotated[int, Field(ge=0, lt=BUCKET_COUNT)]
FrameCount = Annotated[int, Field(ge=1, le=MAX_BUCKET_FRAMES)]
Unsigned = Annotated[int, Field(ge=0, lt=2**64)]
FailureKind = Literal["download", "load", "incompatible"]
ThermalState = Literal["nominal", "fair", "serious", "critical"]
Split = Literal["device_type", "version", "both", "none"]
Concern = Literal["no_faces", "slow", "hot"]
Reason = Literal["slower", "loses_faces", "finds_fewer_faces", "fails_to_load"]


def _known(choices: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: value if value in get_args(choices) else None)


class Durations(BaseModel):
    total_ns: Unsigned
    buckets: dict[BucketIndex, FrameCount] = Field(min_length=1)


class Delivery(BaseModel):
    gaps: Unsigned
    total_ns: Unsigned


class Batch(BaseModel):
    """Unknown fields and choices are ignored, since a device may be newer than the service."""

    id: Name
    model: Name
    version: VersionNumber
    recorded_at: float | None = Field(default=None, allow_inf_nan=False)

    device_type: Label
    installation: Installation | None = None
    device_name: Label | None = None
    os: Label | None = None
    thermal_state: Annotated[ThermalState | None, _known(ThermalState)] = None
    runtime_version: Label = "unknown"
    kernel_target: Label = "unknown"
    optimised: bool = True
    simulated: bool = False

    frame: Durations | None = None
    detection: Durations | None = None
    alignment: Durations | None = None
    delivery: Delivery | None = None
    faces: Unsigned | None = None
    frames_with_face: Unsigned | None = None
    faces_lost: Unsigned = 0
    confidence_sum: float = Field(default=0, ge=0, allow_inf_nan=False)
    load_ns: Unsigned | None = None
    failure: Annotated[FailureKind | None, _known(FailureKind)] = None

    @model_validator(mode="after")
    def _reports_something(self) -> Self:
        if not self.frame and not self.failure:
            raise ValueError("a batch needs a frame histogram or a failure")
        return self


class BatchResult(View):
    duplicate: bool


class Selection(BaseModel):
    model: Name | None = None
    window: WindowName = Field(default="all", description=_WINDOWS)
    version: VersionNumber | None = None
    device_type: Label | None = None
    unoptimised: bool = Field(default=False, description="Include unoptimised builds.")
    simulated: bool = Field(default=True, description="Include simulated devices.")


class SplitSelection(Selection):
    model: Name
    window: WindowName = Field(default="day", description=_WINDOWS)
    split: Split = "device_type"


class DeviceSelection(Selection):
    limit: int = Field(default=10, ge=1, le=1000)


class Figures(View):
    frames: int
    fps: float = Field(description="What one thread could compute.")
    delivered_fps: float | None = Field(description="What the app handed to the runtime.")
    mean_us: float
    p50_us: float
    p95_us: float
    p99_us: float
    detection_us: float = Field(description="The part of mean_us spent searching for faces.")
    alignment_us: float = Field(description="The part of mean_us spent fitting faces.")
    faces: int
    faces_lost: int
    confidence: float | None
    load_ms: float | None
    face_share: float | None = Field(
        description="The share of frames with a face, from 0 to 1. It is an upper bound for "
        "devices that send no `frames_with_face`."
    )


class Percentiles(View):
    p50_us: float
    p95_us: float
    p99_us: float


class GroupLabels(View):
    model: str
    version: int
    device_type: str
    simulated: bool
    optimised: bool


class Group(Figures, GroupLabels):
    devices: int = Field(description="Those that reported in the window, and last on this version.")
    kernel_targets: list[str]
    detection: Percentiles | None = Field(description="Kept only for all time.")
    alignment: Percentiles | None = Field(description="Kept only for all time.")


class Summary(View):
    groups: list[Group]


class Point(Figures):
    time: datetime
    devices: int


class Line(View):
    device_type: str | None
    version: int | None
    simulated: bool
    optimised: bool
    points: list[Point]


class Timeline(View):
    start: datetime
    end: datetime
    slot_seconds: int
    lines: list[Line]
    lines_left_out: int


class Failure(View):
    model: str
    version: int
    device_type: str
    simulated: bool
    kind: FailureKind
    count: int


class FailureList(View):
    failures: list[Failure]


class Flag(View):
    model: str
    version: int
    predecessor: int | None
    device_type: str = Field(description="`all` where devices agree only across types.")
    simulated: bool
    reason: Reason
    value: float
    baseline: float
    message: str


class FlagList(View):
    flags: list[Flag]


class DeviceFailure(View):
    version: int
    kind: FailureKind
    time: datetime


class DeviceView(GroupLabels):
    installation: str
    device_name: str | None
    os: str | None
    thermal_state: str | None
    runtime_version: str
    kernel_target: str
    first_seen: datetime
    last_seen: datetime
    last_failure: DeviceFailure | None
    frames_since_face: int
    relative_speed: float | None = Field(
        description="Its fps over that of the others of its type on this version and runtime."
    )
    concerns: list[Concern]
    latest: Figures | None = Field(description="Of its latest usage period: up to an hour of use.")


class DeviceList(View):
    active: int
    devices: list[DeviceView] = Field(description="The worst first.")


class UsagePeriodView(View):
    time: datetime
    version: int
    frames: int
    fps: float
    delivered_fps: float | None
    p50_us: float
    p95_us: float
    p99_us: float


class DeviceHistory(DeviceView):
    spells: list[UsagePeriodView]
