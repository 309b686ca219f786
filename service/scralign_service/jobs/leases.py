"""How a job passes between the queue and its workers.

Each claim raises the job's `attempt`, and a worker changes a job only through `hold`, which checks
that number in the same transaction. So a worker that was given up for dead can change nothing.
"""

from datetime import timedelta

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from scralign_service.jobs.journal import write_line
from scralign_service.jobs.service import QUEUE_LOCK, count_jobs, fail_job, lock_job
from scralign_service.jobs.tables import Job, Kind, State
from scralign_service.store.database import lock, now

# A process that dies under a live worker is most likely the job's own doing; a lost worker or an
# outage most likely is not.
MAX_CRASHES = 3
MAX_INTERRUPTIONS = 10
MAX_PAUSE_SECONDS = 60

RUNNING = Job.state == State.RUNNING


class LeaseLostError(Exception):
    """The job was cancelled, or given to another worker."""


def claim(session: Session, kind: Kind, worker: str, max_running: int | None) -> Job | None:
    """Start an attempt at the oldest job that waits."""
    # Looked at first without the lock, since workers ask all the time and mostly in vain.
    if not _next_id(session, kind, max_running):
        return None
    lock(session, QUEUE_LOCK)
    job_id = _next_id(session, kind, max_running)
    job = lock_job(session, job_id, Job.state == State.QUEUED) if job_id else None
    if job:
        job.state, job.message, job.worker = State.RUNNING, "Fetching the data", worker
        job.attempt, job.started_at = job.attempt + 1, job.started_at or now()
        write_line(session, job, f"Attempt {job.attempt} began on worker {worker}")
    return job


def _next_id(session: Session, kind: Kind, max_running: int | None) -> str | None:
    if max_running and count_jobs(session, RUNNING, Job.kind == kind) >= max_running:
        return None
    due = or_(Job.retry_at.is_(None), Job.retry_at <= now())
    waiting = select(Job.id).where(Job.state == State.QUEUED, Job.kind == kind, due)
    return session.scalar(waiting.order_by(Job.created_at, Job.id).limit(1))


def hold(session: Session, job_id: str, attempt: int) -> Job:
    """Lock the job for this attempt, which also counts as its heartbeat."""
    if job := lock_job(session, job_id, RUNNING, Job.attempt == attempt):
        return job
    raise LeaseLostError


def release(session: Session, job: Job, reason: str) -> None:
    """Put a locked job back in the queue, where it keeps its place."""
    job.state, job.message = State.QUEUED, f"Waiting to resume: {reason}"
    job.worker = job.step = job.seconds_left = None
    write_line(session, job, f"Attempt {job.attempt} ended: {reason}")


def record_crash(session: Session, job: Job, reason: str) -> None:
    job.crashes += 1
    _retry_or_fail(session, job, reason, job.crashes, MAX_CRASHES)


def record_interruption(session: Session, job: Job, reason: str) -> None:
    job.interruptions += 1
    _retry_or_fail(session, job, reason, job.interruptions, MAX_INTERRUPTIONS)


def record_outage(session: Session, job: Job, reason: str) -> None:
    record_interruption(session, job, reason)
    job.retry_at = now() + timedelta(seconds=min(2**job.interruptions, MAX_PAUSE_SECONDS))


def _retry_or_fail(session: Session, job: Job, reason: str, count: int, limit: int) -> None:
    if count < limit:
        release(session, job, reason)
    else:
        fail_job(session, job, f"gave up after {count} attempts that finished no stage: {reason}")
