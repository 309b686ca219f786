"""What a job's process does. It sees its workspace and a pipe, never the database or storage."""

import hashlib
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from scralign import Aligner
from scralign._wording import counted, noun_of
from scralign_service.child import Report
from scralign_service.datasets.contents import unpack_stored
from scralign_service.jobs.comparison import Measured, compare_versions
from scralign_service.jobs.workspace import Checkpoint, Note, Workspace
from scralign_service.learning import Progress, Recipe, TrainedModel, evaluate, train
from scralign_service.learning.data import (
    Dataset,
    list_images,
    omissions,
    read_dataset,
)
from scralign_service.learning.errors import DataError
from scralign_service.learning.progress import Steps
from scralign_service.learning.samples.combining import combine_licences, read_together

PROGRESS_SECONDS = 0.1
MAX_LOGGED_PROBLEMS = 50
_READING = "Checking the data"


class _Reporter:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._sent, self._sent_at = Progress(0.0, ""), 0.0

    def progress(self, progress: Progress) -> None:
        is_news = progress.message != self._sent.message
        if is_news or time.monotonic() - self._sent_at > PROGRESS_SECONDS:
            self._report(progress)
            self._sent, self._sent_at = progress, time.monotonic()

    def reading(self, fraction: float) -> None:
        self.progress(Progress(0.0, _READING, _READING, step_fraction=fraction))

    def checkpoint(self, file: Path) -> None:
        self._report(Checkpoint(file, self._sent.step))

    def note(self, text: str) -> None:
        self._report(Note(text))

    def describe(self, role: str, dataset: Dataset, noun: str = "shape") -> None:
        counts = f"{counted(len(dataset.samples), noun)} of {dataset.point_count} points"
        self.note(f"The {role} has {counts}; {dataset.skipped_faces} left out")
        for problem in dataset.problems[:MAX_LOGGED_PROBLEMS]:
            self.note(str(problem))
        if len(dataset.problems) > MAX_LOGGED_PROBLEMS:
            self.note(f"Its report names all {len(dataset.problems)} problems")


def _unpack(workspace: Workspace, role: str) -> Path:
    folder, archive = workspace.folder / role, workspace.archive(role)
    with archive.open("rb") as file:
        unpack_stored(file, folder)
    archive.unlink()
    return folder


def _train(workspace: Workspace, spec: dict[str, Any], reporter: _Reporter) -> TrainedModel:
    licences = spec["licences"]
    folders = {role: _unpack(workspace, role) for role in licences}
    roles = [role for role in licences if role.startswith("dataset")]
    sources = [(spec["names"][role], folders[role]) for role in roles]
    dataset, validation = read_together(sources, folders.get("validation"), reporter.reading)
    start = workspace.starting_model.read_bytes() if workspace.starting_model.exists() else None
    noun = noun_of(Aligner(start).metadata if start else spec["recipe"])
    reporter.describe("training set", dataset, noun)
    if validation:
        reporter.describe("validation set", validation, noun)
    # No weight is learned from the validation set, so its terms do not pass on.
    licence = combine_licences(*map(licences.get, [*roles, "backgrounds"]))
    trained = train(
        replace(dataset, licence=licence),
        Recipe.model_validate(spec["recipe"]),
        start_from=start,
        validation=validation,
        backgrounds=list_images(folders["backgrounds"]) if "backgrounds" in folders else (),
        on_progress=reporter.progress,
        checkpoints=workspace.checkpoints,
        on_checkpoint=reporter.checkpoint,
        scratch=workspace.folder,
    )
    for warning in trained.report["warnings"]:
        reporter.note(f"warning: {warning}")
    return replace(trained, report=trained.report | omissions(dataset, validation))


def _evaluate(workspace: Workspace, spec: dict[str, Any], reporter: _Reporter) -> dict[str, Any]:
    dataset = read_dataset(_unpack(workspace, "dataset"), reporter.reading)
    reporter.describe("data set", dataset)
    numbers = spec["recipe"]["versions"]
    steps = Steps({f"Version {number}": 1.0 for number in numbers}, reporter.progress)
    measured = []
    for number in numbers:
        file = workspace.model(number).read_bytes()
        aligner = Aligner(file)
        try:
            evaluation = evaluate(aligner, dataset, steps.begin(f"Version {number}"))
        except DataError as error:
            raise DataError(f"version {number}: {error}") from None
        sha256 = hashlib.sha256(file).hexdigest()
        measured.append(Measured(number, sha256, evaluation))
    return {"versions": [entry | omissions(dataset, None) for entry in compare_versions(measured)]}


def run_task(report: Report, workspace: Workspace) -> object:
    spec = json.loads(workspace.spec.read_text())
    task = {"training": _train, "evaluation": _evaluate}[spec["kind"]]
    return task(workspace, spec, _Reporter(report))
