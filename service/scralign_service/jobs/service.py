from typing import Any

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

import scralign
from scralign_service.errors import ConflictError, MissingError
from scralign_service.http.paging import PageRequest, paginate
from scralign_service.jobs.journal import storable, write_line
from scralign_service.jobs.schemas import JobInputs
from scralign_service.jobs.tables import UNFINISHED, Job, Kind, State
from scralign_service.models.publishing import StoredModel, add_version
from scralign_service.store.database import now

QUEUE_LOCK = "jobs"


def get_job(session: Session, job_id: str) -> Job:
    if job := session.get(Job, job_id):
        return job
    raise MissingError(f"there is no job with the id {job_id!r}")


def list_jobs(
    session: Session,
    page: PageRequest,
    model: str | None = None,
    state: State | None = None,
    kind: Kind = Kind.TRAINING,
) -> tuple[list[Job], str | None]:
    query = select(Job).where(Job.kind == kind)
    if model:
        query = query.where(Job.model == model)
    if state:
        query = query.where(Job.state == state)
    return paginate(session, query, page, Job.created_at, Job.id, descending=True)


def count_jobs(session: Session, *conditions: ColumnElement[bool]) -> int:
    return session.execute(select(func.count(Job.id)).where(*conditions)).scalar_one()


def lock_job(session: Session, job_id: str, *conditions: ColumnElement[bool]) -> Job | None:
    """The job, if it meets the conditions. No one else can change it until the commit."""
    # A write, since SQLite has no SELECT FOR UPDATE.
    touch = update(Job).where(Job.id == job_id, *conditions).values(heartbeats=Job.heartbeats + 1)
    if session.scalar(touch.returning(Job.id)) is None:
        return None
    return session.get(Job, job_id, populate_existing=True)


def cancel_job(session: Session, job_id: str) -> Job:
    if unfinished := lock_job(session, job_id, UNFINISHED):
        finish_job(session, unfinished, State.CANCELLED, "Cancelled")
    job = get_job(session, job_id)
    if job.state != State.CANCELLED:
        raise ConflictError(f"the job has already {job.state}")
    return job


def publish_model(session: Session, job: Job, stored: StoredModel) -> None:
    """In the transaction that finishes the job, so that it happens exactly once."""
    lineage = {
        "job": job.id,
        "scralign_version": scralign.__version__,
        **JobInputs.model_validate(job).model_dump(mode="json"),
        "licences": {role: snapshot.licence for role, snapshot in job.snapshots.items()},
    }
    job.version = add_version(session, job.model, stored, lineage, job_id=job.id).version
    finish_job(session, job, State.SUCCEEDED, f"Succeeded: {job.model}@{job.version}")


def record_evaluation(session: Session, job: Job, result: dict[str, Any]) -> None:
    job.result = result
    finish_job(session, job, State.SUCCEEDED, "Succeeded")


def fail_job(session: Session, job: Job, reason: str) -> None:
    job.error = storable(reason)
    finish_job(session, job, State.FAILED, f"Failed: {reason}")


def finish_job(session: Session, job: Job, state: State, last_line: str) -> None:
    job.state, job.message, job.finished_at = state, state.capitalize(), now()
    job.step = job.seconds_left = None
    if state == State.SUCCEEDED:
        job.progress, job.steps = 1.0, [step | {"progress": 1.0} for step in job.steps]
    write_line(session, job, last_line)
