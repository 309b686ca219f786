"""The folder in which a worker lays out a job's inputs, and what its child process sends back."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @property
    def spec(self) -> Path:
        """JSON: the job's kind and recipe, and the name and licence of each of its data sets."""
        return self.folder / "spec.json"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def starting_model(self) -> Path:
        return self.folder / "start.scrm"

    def archive(self, role: str) -> Path:
        return self.folder / f"{role}.zip"

    def model(self, version: int) -> Path:
        return self.folder / f"{version}.scrm"


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Checkpoint:
    file: Path
    step: str
