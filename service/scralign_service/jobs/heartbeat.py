"""Keeps an attempt's lease alive, and carries its progress and log lines to the database."""

import logging
import threading
from collections.abc import Callable
from datetime import datetime

from sqlalchemy.orm import Session

from scralign_service.jobs.journal import write_line
from scralign_service.jobs.leases import LeaseLostError, hold
from scralign_service.jobs.tables import Job
from scralign_service.learning import Progress
from scralign_service.store.backend import Backend
from scralign_service.store.database import now
from scralign_service.store.outages import describe_outage

BEAT_SECONDS = 0.5

Change = Callable[[Session, Job], None]

logger = logging.getLogger(__name__)


class Heartbeat:
    """Has a thread of its own, so that neither it nor the job ever waits for the other."""

    def __init__(self, backend: Backend, job: Job) -> None:
        self._sessions, self._job_id, self._attempt = backend.sessions, job.id, job.attempt
        self._progress: Progress | None = None
        self._steps: dict[str, float] = {step["name"]: step["progress"] for step in job.steps}
        self._lines: list[tuple[datetime, str]] = []
        self._lines_written = 0
        self._stage_saved = threading.Event()
        self._beating = threading.Lock()
        self._ended = threading.Event()
        self.lost = False
        threading.Thread(target=self._run, name="heartbeat", daemon=True).start()

    def end(self) -> None:
        self._ended.set()

    def report(self, progress: Progress) -> None:
        previous, self._progress = self._progress, progress
        if not previous or previous.message != progress.message:
            self.log(progress.message)
        if progress.step:
            if previous and previous.step and previous.step != progress.step:
                self._steps[previous.step] = 1.0
            self._steps[progress.step] = round(progress.step_fraction, 3)

    def log(self, text: str) -> None:
        self._lines.append((now(), text))

    def reset_retry_counts(self) -> None:
        self._stage_saved.set()

    def beat(self, change: Change | None = None) -> None:
        """Write all that is new, and make `change` in the same transaction."""
        with self._beating:
            lines, stage_saved = self._lines[self._lines_written :], self._stage_saved.is_set()
            with self._sessions.begin() as session:
                job = hold(session, self._job_id, self._attempt)
                for time, text in lines:
                    write_line(session, job, text, time)
                if stage_saved:
                    job.crashes = job.interruptions = 0
                if self._progress:
                    self._show(job, self._progress)
                if change:
                    change(session, job)
            self._lines_written += len(lines)
            if stage_saved:
                self._stage_saved.clear()

    def _show(self, job: Job, progress: Progress) -> None:
        # A resumed attempt reads its images again, which must not move the bar back.
        job.progress = max(job.progress, float(progress.fraction))
        job.message, job.step = progress.message, progress.step or None
        job.seconds_left = progress.seconds_left and round(progress.seconds_left, 1)
        job.steps = [{"name": name, "progress": done} for name, done in list(self._steps.items())]
        if progress.curves:
            job.curves = [point._asdict() for point in progress.curves]

    def _run(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            try:
                self.beat()
            except LeaseLostError:
                self.lost = True
                return
            except Exception as error:
                if not describe_outage(error):
                    logger.exception("A heartbeat failed", extra={"job": self._job_id})
