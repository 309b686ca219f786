from datetime import datetime
from typing import Any

from scralign_service.datasets.schemas import SnapshotReference
from scralign_service.jobs.tables import State
from scralign_service.learning import Recipe
from scralign_service.schemas import Name, View


class JobRequest(Recipe):
    """A recipe, as `scralign train` takes it, with data sets by name in place of folders."""

    model: Name
    dataset: Name
    validation: Name | None = None
    backgrounds: Name | None = None

    def stored_recipe(self) -> dict[str, Any]:
        recipe = self.model_dump(mode="json", include=set(Recipe.model_fields))
        # Training fills in what a scheme leaves out, so its defaults must not become choices.
        if self.scheme:
            recipe["scheme"] = self.scheme.model_dump(mode="json", exclude_unset=True)
        return recipe


class JobInputs(View):
    dataset: SnapshotReference
    validation: SnapshotReference | None
    backgrounds: SnapshotReference | None
    recipe: dict[str, Any]


class JobView(JobInputs):
    id: str
    model: str
    state: State
    progress: float
    message: str
    error: str | None
    version: int | None
    created_at: datetime
    finished_at: datetime | None


class JobList(View):
    jobs: list[JobView]
