from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from scralign_service.datasets.schemas import SnapshotReference
from scralign_service.http.paging import Page
from scralign_service.http.schemas import ChannelName, Name, RequestBody, VersionNumber, View
from scralign_service.jobs.tables import Kind, State
from scralign_service.learning import Recipe

MAX_COMPARED_VERSIONS, MAX_DATASETS = 10, 100


class JobRequest(Recipe):
    """A recipe, as `scralign train` takes it, with data sets by name or hash for folders."""

    model: Name
    dataset: Name | Annotated[list[Name], Field(min_length=1, max_length=MAX_DATASETS)]
    start_from: str | None = Field(
        default=None,
        max_length=200,
        description='The model to fine-tune: "bundled", "name@3" or "name@channel".',
    )
    validation: Name | None = None
    backgrounds: Name | None = None

    def stored_recipe(self) -> dict[str, Any]:
        recipe = self.model_dump(mode="json", include=set(Recipe.model_fields))
        # Training fills in what a scheme leaves out, so its defaults must not become choices.
        if self.scheme:
            recipe["scheme"] = self.scheme.model_dump(mode="json", exclude_unset=True)
        return recipe


class EvaluationRequest(RequestBody):
    """Versions by number or channel. Each is compared with the first."""

    model: Name
    versions: list[VersionNumber | ChannelName] = Field(
        min_length=1, max_length=MAX_COMPARED_VERSIONS
    )
    dataset: Name


class StartingVersion(View):
    model: str
    version: int | None
    sha256: str


class JobInputs(View):
    dataset: SnapshotReference = Field(description="The first of `datasets`.")
    datasets: list[SnapshotReference]
    start_from: StartingVersion | None
    validation: SnapshotReference | None
    backgrounds: SnapshotReference | None
    recipe: dict[str, Any]


class StepView(View):
    name: str
    progress: float


class JobView(JobInputs):
    id: str
    kind: Kind
    model: str
    state: State = Field(description="An interrupted job is `queued` again.")
    progress: float = Field(description="From 0 to 1. It never falls.")
    message: str
    step: str | None
    steps: list[StepView] = Field(description="Those that have begun.")
    seconds_left: float | None = Field(description="From the pace so far; null at first.")
    attempt: int = Field(description="How often the job was started.")
    worker: str | None
    error: str | None = Field(description="Why the job failed.")
    version: int | None = Field(description="What a training made.")
    result: dict[str, Any] | None = Field(description="What an evaluation found.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobList(Page):
    jobs: list[JobView]


class LogLineView(View):
    number: int
    time: datetime
    text: str


class LogView(View):
    lines: list[LogLineView]


class CurvePointView(View):
    step: str
    fraction: float
    training_loss: float
    validation_loss: float


class CurvesView(View):
    curves: list[CurvePointView]
