"""scralign, through its public Python call."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np

import scralign
from benchmarks.cases import Case, Points
from benchmarks.methods.method import Method
from benchmarks.timing import Call
from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning import Recipe, train
from scralign_service.learning.data import Dataset

# Trained on 300-W, like the peers.
RESEARCH_MODEL = Path(__file__).parents[2] / "models/face68-300w.scrm"


class Ours(Method):
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or BUNDLED_MODEL
        self.aligner = scralign.Aligner(path)
        self._predicted = self.aligner.metadata["scheme"]["source_points"] or slice(None)

    def bind(self, case: Case) -> Call:
        return partial(self.aligner.align, case.image, case.box)

    def align(self, case: Case) -> Points:
        points = np.full_like(case.points, np.nan)
        points[self._predicted] = self.aligner.align(case.image, case.box).points
        return points


def file_name(stem: str, recipe: Recipe) -> str:
    """It changes with a preset's settings, so that a cached model of older ones is not used."""
    settings = recipe.resolved_settings().model_dump_json(exclude_defaults=True)
    return f"{stem}-{hashlib.sha256(settings.encode()).hexdigest()[:8]}.scrm"


def train_ours(dataset: Dataset, recipe: Recipe, backgrounds: list[Path], output: Path) -> None:
    output.write_bytes(train(dataset, recipe, backgrounds=backgrounds).model)
