from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints

from scralign._protocol import INSTALLATION_PATTERN
from scralign_service.http.paging import Page
from scralign_service.http.schemas import RequestBody, VersionNumber, View
from scralign_service.models.tables import Action, Channel

Installation = Annotated[str, StringConstraints(pattern=f"^({INSTALLATION_PATTERN})?$")]
Reason = Annotated[str, StringConstraints(max_length=1000, pattern=r"^[^\x00]*$")]


class Promotion(RequestBody):
    version: VersionNumber
    percent: int = Field(default=100, ge=1, le=100, description="Of the channel's devices.")
    halt_on_regression: bool = True
    force: bool = Field(
        default=False, description="Even if it was halted, or was evaluated as clearly worse."
    )
    reason: Reason = ""


class Rollback(RequestBody):
    from_version: VersionNumber | None = Field(
        default=None, description="Refuse unless this is the version to be withdrawn."
    )
    reason: Reason = ""


class ReleaseView(View):
    """All that a device learns of a version."""

    model: str
    version: int
    sha256: str
    size_bytes: int


class SignedRelease(ReleaseView):
    signature: str


class ChannelRelease(SignedRelease):
    channel: str
    sequence: int


class VersionView(ReleaseView):
    needed_runtime: str
    licence: str | None
    lineage: dict[str, Any]
    report: dict[str, Any]
    created_at: datetime


class SignedVersion(VersionView):
    signature: str


class VersionList(Page):
    versions: list[VersionView]


class ModelView(View):
    name: str
    latest: int
    channels: dict[str, int]


class ModelList(Page):
    models: list[ModelView]


class RolloutView(View):
    version: int
    percent: int
    halt_on_regression: bool


class ChannelView(ReleaseView):
    channel: str
    sequence: int
    rollout: RolloutView | None

    @classmethod
    def of(cls, row: Channel) -> Self:
        rollout = None
        if row.candidate:
            rollout = RolloutView(
                version=row.candidate.version,
                percent=row.percent,
                halt_on_regression=row.halt_on_regression,
            )
        target = dict(ReleaseView.model_validate(row.target))
        return cls(**target, channel=row.name, sequence=row.sequence, rollout=rollout)


class ChannelList(Page):
    channels: list[ChannelView]


class EventView(View):
    action: Action
    version: int | None
    rollout_version: int | None
    percent: int | None
    actor: str
    reason: str
    forced: bool
    created_at: datetime


class History(Page):
    history: list[EventView]


class PublicKey(View):
    public_key: str
