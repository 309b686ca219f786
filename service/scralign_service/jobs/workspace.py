"""The folder through which the worker and its training process talk."""

import json
from pathlib import Path

from scralign_service.learning import Progress, TrainedModel


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.recipe = folder / "recipe.json"
        self.dataset = folder / "dataset"
        self.validation = folder / "validation"
        self.backgrounds = folder / "backgrounds"
        self.failure = folder / "failure.txt"
        self._progress = folder / "progress.json"
        self._model = folder / "model.scrm"
        self._report = folder / "report.json"
        self._worst_fits = folder / "worst-fits.jpg"

    def write_progress(self, progress: Progress) -> None:
        # Renamed into place, since the worker reads it at any moment.
        draft = self._progress.with_suffix(".draft")
        draft.write_text(json.dumps([float(progress.fraction), progress.message]))
        draft.replace(self._progress)

    def read_progress(self) -> Progress:
        return Progress(*json.loads(self._progress.read_text()))

    def write_result(self, trained: TrainedModel) -> None:
        self._model.write_bytes(trained.model)
        self._report.write_text(json.dumps(trained.report))
        self._worst_fits.write_bytes(trained.worst_fits)

    def read_result(self) -> TrainedModel:
        return TrainedModel(
            model=self._model.read_bytes(),
            report=json.loads(self._report.read_text()),
            worst_fits=self._worst_fits.read_bytes(),
        )
