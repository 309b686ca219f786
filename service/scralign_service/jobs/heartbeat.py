"""Keeps an attempt's lease alive while it makes progress, and carries that to the database."""

import logging
import threading
from collections.abc import Callable
from datetime import datetime
from functools import partial

from sqlalchemy.orm import Session

from scralign_service.jobs.journal import write_line
from scralign_service.jobs.leases import LeaseLostError, hold, record_crash
from scralign_service.jobs.tables import Job
from scralign_service.learning import Progress
from scralign_service.store.backend import Backend
from scralign_service.store.database import now
from scralign_service.store.outages import describe_outage

BEAT_SECONDS = 0.5
# An attempt that has lost its lease and has not ended by then is stuck, and is left behind.
WIND_DOWN_SECONDS = 10

Change = Callable[[Session, Job], None]

logger = logging.getLogger(__name__)


class Heartbeat(threading.Thread):
    """A thread of its own, so that neither it nor the job ever waits for the other."""

    def __init__(self, backend: Backend, job: Job) -> None:
        super().__init__(name="heartbeat", daemon=True)
        self._sessions, self._job_id, self._attempt = backend.sessions, job.id, job.attempt
        self._progress: Progress | None = None
        self._steps: dict[str, float] = {step["name"]: step["progress"] for step in job.steps}
        self._lines: list[tuple[datetime, str]] = []
        self._lines_written = 0
        self._stage_saved = threading.Event()
        self._beating = threading.Lock()
        self._ended = threading.Event()
        self.lost = False
        # Doubled for each retry, so that a step that is merely slow gets through in the end.
        self._stall_seconds = backend.settings.job_stall_seconds * 2**job.crashes
        self._idle_beats = 0

    def end(self) -> None:
        self._ended.set()

    def note_progress(self) -> None:
        self._idle_beats = 0

    def report(self, progress: Progress) -> None:
        previous, self._progress = self._progress, progress
        if not previous or _position(previous) != _position(progress):
            self.note_progress()
        if not previous or previous.message != progress.message:
            self.log(progress.message)
        if progress.step:
            if previous and previous.step and previous.step != progress.step:
                self._steps[previous.step] = 1.0
            self._steps[progress.step] = round(progress.step_fraction, 3)

    def log(self, text: str) -> None:
        self.note_progress()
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

    def run(self) -> None:
        while not self.lost and not self._ended.wait(BEAT_SECONDS):
            # Counted in beats, so that a machine's sleep is no stall.
            self._idle_beats += 1
            try:
                if self._idle_beats * BEAT_SECONDS > self._stall_seconds:
                    reason = f"it made no progress for {self._stall_seconds:g} seconds"
                    self.beat(partial(record_crash, reason=reason))
                    raise LeaseLostError
                self.beat()
            except LeaseLostError:
                self.lost = True
            except Exception as error:
                if not describe_outage(error):
                    logger.exception("A heartbeat failed", extra={"job": self._job_id})
        self._ended.wait(WIND_DOWN_SECONDS)


def _position(progress: Progress) -> object:
    """Without the estimate of the time left, which changes even when nothing else does."""
    return progress._replace(seconds_left=None)
