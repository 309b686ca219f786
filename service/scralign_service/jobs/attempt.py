"""One worker's attempt at one job: fetch the inputs, watch the child process, record the end."""

import hashlib
import json
import logging
import os
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from scralign import ScralignError
from scralign._aligner import BUNDLED_MODEL
from scralign_service.child import Child, CrashError, UnexpectedError
from scralign_service.datasets.service import stream_archive
from scralign_service.errors import RequestError
from scralign_service.jobs import checkpoints, leases
from scralign_service.jobs.heartbeat import Change, Heartbeat
from scralign_service.jobs.leases import LeaseLostError
from scralign_service.jobs.service import fail_job, publish_model, record_evaluation
from scralign_service.jobs.tables import Job, Kind
from scralign_service.jobs.workspace import Checkpoint, Note, Workspace
from scralign_service.learning import Progress
from scralign_service.models.publishing import store_files
from scralign_service.models.versions import get_version
from scralign_service.store.backend import Backend
from scralign_service.store.outages import describe_outage

RETRY_SECONDS = 1.0
_TASK = "scralign_service.jobs.tasks:run_task"  # by name, since importing it loads SciPy

T = TypeVar("T")

logger = logging.getLogger(__name__)


class _StoppedError(Exception):
    """The worker is shutting down."""


class Attempt(threading.Thread):
    def __init__(self, backend: Backend, job: Job) -> None:
        super().__init__(name=f"job-{job.id}", daemon=True)
        self.job, self._backend = job, backend
        self._stopping = threading.Event()
        self._heartbeat = Heartbeat(backend, job)

    def begin(self) -> None:
        try:
            self._heartbeat.start()
            self.start()
        except RuntimeError as error:  # no thread can be had
            self._heartbeat.end()
            self._heartbeat.beat(self._change_for(error))

    @property
    def is_active(self) -> bool:
        return self.is_alive() and self._heartbeat.is_alive()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        try:
            try:
                self._record(self._work())
            except LeaseLostError:
                raise
            except Exception as error:
                self._record(self._change_for(error))
        except (LeaseLostError, _StoppedError):
            logger.info("The attempt was abandoned", extra={"job": self.job.id})
        finally:
            self._heartbeat.end()

    def _work(self) -> Change:
        with self._backend.scratch_folder() as folder:
            workspace = Workspace(folder)
            self._fetch_inputs(workspace)
            made = self._run_task(workspace)
        if self.job.kind == Kind.EVALUATION:
            return partial(record_evaluation, result=made)
        stored = self._retry_during_outage(partial(store_files, self._backend, made))
        return partial(publish_model, stored=stored)

    def _run_task(self, workspace: Workspace) -> Any:
        with closing(Child("job", str(workspace.folder))) as child:
            try:
                return child.call(_TASK, workspace, on_message=self._handle)
            except MemoryError:
                raise CrashError("ran out of memory") from None
            except ScralignError as error:
                raise ScralignError(str(error).replace(f"{workspace.folder}{os.sep}", "")) from None
            except UnexpectedError as error:
                raise ScralignError(f"the job raised {error}; see the worker's log") from None

    def _change_for(self, error: Exception) -> Change:
        if isinstance(error, _StoppedError):
            return partial(leases.release, reason="its worker was stopped")
        if isinstance(error, CrashError):
            return partial(leases.record_crash, reason=f"the job's process {error}")
        if outage := describe_outage(error):
            return partial(leases.record_outage, reason=outage.message)
        if isinstance(error, ScralignError | RequestError):
            return partial(fail_job, reason=str(error))
        logger.error("The job failed", exc_info=error, extra={"job": self.job.id})
        return partial(fail_job, reason=f"the worker raised {type(error).__name__}; see its log")

    def _fetch_inputs(self, workspace: Workspace) -> None:
        job, storage = self.job, self._backend.storage
        licences = {role: snapshot.licence for role, snapshot in job.snapshots.items()}
        names = {role: snapshot.name for role, snapshot in job.snapshots.items()}
        spec = {"kind": job.kind, "recipe": job.recipe, "licences": licences, "names": names}
        workspace.spec.write_text(json.dumps(spec))
        for role, snapshot in job.snapshots.items():
            with workspace.archive(role).open("wb") as file:
                for chunk in stream_archive(storage, snapshot):
                    self._check_wanted()
                    file.write(chunk)
                    self._heartbeat.note_progress()
        checkpoints.restore(storage, job.id, workspace.checkpoints)
        for number in job.recipe.get("versions", ()):
            self._fetch_version(job.model, number, workspace.model(number))
        if job.start_from:
            self._fetch_starting_model(workspace.starting_model, **job.start_from)

    def _fetch_version(self, model: str, number: int, path: Path) -> None:
        with self._backend.sessions() as session:
            sha256 = get_version(session, model, number).sha256
        with path.open("wb") as file:
            self._backend.storage.copy_to("models", sha256, file)

    def _fetch_starting_model(
        self, path: Path, model: str, version: int | None, sha256: str
    ) -> None:
        if version:
            self._fetch_version(model, version, path)
            return
        if hashlib.sha256(bundled := BUNDLED_MODEL.read_bytes()).hexdigest() != sha256:
            raise ScralignError(
                "the worker's bundled model is not the one that the job was submitted for:"
                " run one release of scralign everywhere, and submit the job again"
            )
        path.write_bytes(bundled)

    def _handle(self, message: object) -> None:
        self._check_wanted()
        match message:
            case Progress():
                self._heartbeat.report(message)
            case Note(text):
                self._heartbeat.log(text)
            case Checkpoint():
                self._save(message)

    def _save(self, checkpoint: Checkpoint) -> None:
        try:
            is_new = checkpoints.save(self._backend.storage, self.job.id, checkpoint.file)
        except Exception as error:
            self._heartbeat.log(f"{checkpoint.step} is not saved: {_outage_or_raise(error)}")
            return
        if is_new:
            self._heartbeat.reset_retry_counts()
        self._heartbeat.log(f"{checkpoint.step} is saved")

    def _record(self, change: Change) -> None:
        self._retry_during_outage(partial(self._heartbeat.beat, change))

    def _check_wanted(self) -> None:
        if self._heartbeat.lost:
            raise LeaseLostError
        if self._stopping.is_set():
            raise _StoppedError

    def _retry_during_outage(self, action: Callable[[], T]) -> T:
        """For finished work, which is worth any wait."""
        while True:
            try:
                return action()
            except Exception as error:
                message = f"Waiting to finish: {_outage_or_raise(error)}"
                self._heartbeat.report(Progress(0.0, message))
                self._heartbeat.note_progress()
            self._stopping.wait(RETRY_SECONDS)
            self._check_wanted()


def _outage_or_raise(error: Exception) -> str:
    if outage := describe_outage(error):
        return outage.message
    raise error
