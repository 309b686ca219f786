"""Finds the jobs of workers that are gone, and puts them back in the queue."""

import fcntl
import itertools
import socket
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from scralign_service.jobs.leases import RUNNING, record_interruption
from scralign_service.jobs.service import lock_job
from scralign_service.jobs.tables import Job
from scralign_service.store.database import new_id


@contextmanager
def worker_name(data_dir: Path) -> Iterator[str]:
    """A name that no living worker has, and that a restarted one gets again."""
    folder = data_dir / "workers"
    folder.mkdir(0o700, exist_ok=True)
    for number in itertools.count(1):
        with (folder / str(number)).open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            file.seek(0)
            if not (name := file.read()):
                name = f"{socket.gethostname()}-{new_id()[:8]}"
                print(name, end="", file=file, flush=True)
            yield name
            return


class HeartbeatMonitor:
    """Measures silence by counting its own polls of the heartbeats.

    So the machines' clocks need not agree, and no worker is given up for the time that the
    database was away.
    """

    def __init__(self, worker: str, max_silent_polls: int) -> None:
        self._worker, self._max_silent_polls = worker, max_silent_polls
        self._polls: Counter[tuple[str, int]] = Counter()

    def poll(self, session: Session, own_job_ids: Collection[str]) -> None:
        running = select(Job.id, Job.heartbeats, Job.worker).where(RUNNING).order_by(Job.id)
        others = [job for job in session.execute(running) if job.id not in own_job_ids]
        self._polls = Counter(
            {(id_, beats): self._polls[id_, beats] + 1 for id_, beats, _ in others}
        )
        for job_id, heartbeats, worker in others:
            if worker == self._worker:
                reason = f"worker {worker} was killed, or its machine stopped"
            elif self._polls[job_id, heartbeats] > self._max_silent_polls:
                reason = f"worker {worker} stopped answering"
            else:
                continue
            if job := lock_job(session, job_id, RUNNING, Job.heartbeats == heartbeats):
                record_interruption(session, job, reason)
