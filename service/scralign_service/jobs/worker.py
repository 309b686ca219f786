"""Takes jobs from the queue, and runs an attempt at each."""

import logging
import math
import signal
import threading
import time
from contextlib import ExitStack, suppress
from typing import Self

from scralign_service.datasets.deletion import purge_files
from scralign_service.errors import StartupError
from scralign_service.jobs import checkpoints, leases
from scralign_service.jobs.attempt import Attempt
from scralign_service.jobs.tables import Kind
from scralign_service.jobs.takeover import HeartbeatMonitor, worker_name
from scralign_service.logs import announce, configure_logging
from scralign_service.settings import Settings
from scralign_service.store.backend import Backend, open_backend
from scralign_service.store.outages import describe_outage

POLL_SECONDS = 0.25
CLEAN_UP_SECONDS = 600
SHUTDOWN_SECONDS = 10

logger = logging.getLogger(__name__)


class Worker:
    """Only supervises, in threads: the computing is done in child processes."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._attempts: list[Attempt] = []
        self._clean_at = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        settings = self._backend.settings
        try:
            self.name = self._resources.enter_context(worker_name(settings.data_dir))
        except OSError as error:
            raise StartupError(f"{settings.data_dir}: {error.strerror}") from error
        silent_polls = math.ceil(settings.worker_timeout_seconds / POLL_SECONDS)
        self._monitor = HeartbeatMonitor(self.name, silent_polls)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(SHUTDOWN_SECONDS)
        self._resources.close()

    def _run(self) -> None:
        last_problem = None
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self._poll()
                last_problem = None
            except Exception as error:
                outage = describe_outage(error)
                problem = outage.message if outage else repr(error)
                if problem != last_problem:
                    logger.warning("The worker is waiting: %s", problem, exc_info=not outage)
                last_problem = problem
        for attempt in self._attempts:
            attempt.stop()
        for attempt in self._attempts:
            if attempt.is_active:
                attempt.join()

    def _poll(self) -> None:
        settings = self._backend.settings
        alive = [attempt for attempt in self._attempts if attempt.is_active]
        if alive != self._attempts:
            self._attempts, self._clean_at = alive, 0.0
        with self._backend.sessions.begin() as session:
            self._monitor.poll(session, {attempt.job.id for attempt in self._attempts})
        self._fill(Kind.TRAINING, settings.worker_concurrency, settings.max_running_jobs)
        # An evaluation takes seconds, so it has a slot of its own beside the trainings.
        self._fill(Kind.EVALUATION, 1, None)
        if time.monotonic() >= self._clean_at:
            self._clean_at = time.monotonic() + CLEAN_UP_SECONDS
            checkpoints.delete_unneeded(self._backend)
            purge_files(self._backend)

    def _fill(self, kind: Kind, slots: int, max_running: int | None) -> None:
        while sum(attempt.job.kind == kind for attempt in self._attempts) < slots:
            with self._backend.sessions.begin() as session:
                job = leases.claim(session, kind, self.name, max_running)
            if not job:
                return
            self._attempts.append(Attempt(self._backend, job))
            self._attempts[-1].begin()


def run_worker(settings: Settings) -> None:
    configure_logging(settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), open_backend(settings) as backend, Worker(backend) as worker:
        announce(f"Worker:      {worker.name}")
        while True:
            time.sleep(1)
