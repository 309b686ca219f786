"""What a job's process does. It sees its workspace and a pipe, never the database or storage."""

import hashlib
import json
import os
import sys
import time
import traceback
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from scralign import Aligner, ScralignError
from scralign_service.datasets.licences import combine_licences
from scralign_service.jobs.comparison import Measured, compare_versions
from scralign_service.jobs.workspace import Checkpoint, CrashError, Note, Workspace
from scralign_service.learning import Progress, Recipe, TrainedModel, evaluate, train
from scralign_service.learning.data import (
    Dataset,
    list_images,
    omissions,
    read_dataset,
    read_for_training,
)
from scralign_service.learning.data.archive import unpack
from scralign_service.learning.errors import DataError
from scralign_service.learning.progress import Steps

PROGRESS_SECONDS = 0.1
MAX_LOGGED_PROBLEMS = 50
_READING = "Checking the data"


class _Reporter:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._sent, self._sent_at = Progress(0.0, ""), 0.0

    def progress(self, progress: Progress) -> None:
        is_news = progress.message != self._sent.message
        if is_news or time.monotonic() - self._sent_at > PROGRESS_SECONDS:
            self._pipe.send(progress)
            self._sent, self._sent_at = progress, time.monotonic()

    def reading(self, fraction: float) -> None:
        self.progress(Progress(0.0, _READING, _READING, step_fraction=fraction))

    def checkpoint(self, file: Path) -> None:
        self._pipe.send(Checkpoint(file, self._sent.step))

    def describe(self, role: str, dataset: Dataset) -> None:
        counts = f"{len(dataset.samples)} faces of {dataset.point_count} points"
        self._pipe.send(Note(f"The {role} has {counts}; {dataset.skipped_faces} left out"))
        for problem in dataset.problems[:MAX_LOGGED_PROBLEMS]:
            self._pipe.send(Note(str(problem)))
        if len(dataset.problems) > MAX_LOGGED_PROBLEMS:
            self._pipe.send(Note(f"Its report names all {len(dataset.problems)} problems"))


def _unpack(workspace: Workspace, role: str) -> Path:
    folder, archive = workspace.folder / role, workspace.archive(role)
    with archive.open("rb") as file:
        # It passed the limits when it was uploaded, whatever they are now.
        unpack(file, folder, max_bytes=sys.maxsize, max_entries=sys.maxsize)
    archive.unlink()
    return folder


def _train(workspace: Workspace, spec: dict[str, Any], reporter: _Reporter) -> TrainedModel:
    licences = spec["licences"]
    folders = {role: _unpack(workspace, role) for role in licences}
    dataset, validation = read_for_training(
        folders["dataset"], folders.get("validation"), reporter.reading
    )
    reporter.describe("training set", dataset)
    if validation:
        reporter.describe("validation set", validation)
    # No weight is learned from the validation set, so its terms do not pass on.
    licence = combine_licences(licences["dataset"], licences.get("backgrounds"))
    trained = train(
        replace(dataset, licence=licence),
        Recipe.model_validate(spec["recipe"]),
        validation=validation,
        backgrounds=list_images(folders["backgrounds"]) if "backgrounds" in folders else (),
        on_progress=reporter.progress,
        checkpoints=workspace.checkpoints,
        on_checkpoint=reporter.checkpoint,
    )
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
        normaliser = aligner.metadata["scheme"].get("normaliser")
        measured.append(Measured(number, sha256, normaliser, evaluation))
    return {"versions": [entry | omissions(dataset, None) for entry in compare_versions(measured)]}


def run_task(workspace: Workspace, pipe: Connection) -> object:
    """What the job made, or else a plain exception, which the worker is sure to unpickle."""
    spec = json.loads(workspace.spec.read_text())
    task = {"training": _train, "evaluation": _evaluate}[spec["kind"]]
    try:
        return task(workspace, spec, _Reporter(pipe))
    except ScralignError as error:
        return ScralignError(str(error).replace(f"{workspace.folder}{os.sep}", ""))
    except MemoryError:
        return CrashError("the job's process ran out of memory")
    except OSError as error:
        return OSError(error.errno, error.strerror)
    except Exception as error:
        traceback.print_exc()
        return ScralignError(f"the job met a {type(error).__name__}; see the worker's log")
