from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent
from prometheus_client import Gauge
from sqlalchemy import func, select

from scralign_service import background
from scralign_service.auth.permissions import Admin, Reader
from scralign_service.http.dependencies import CurrentBackend, Transaction
from scralign_service.http.paging import Paging
from scralign_service.http.schemas import Name
from scralign_service.jobs import events, journal, service, submission
from scralign_service.jobs.schemas import (
    CurvesView,
    EvaluationRequest,
    JobList,
    JobRequest,
    JobView,
    LogView,
)
from scralign_service.jobs.tables import Job, Kind, State
from scralign_service.store.backend import Backend
from scralign_service.store.reserve import make_room

MAX_LOG_LINES = 1000
GAUGE_SECONDS = 5

_JOBS = Gauge("scralign_jobs", "Jobs in the database.", ["kind", "state"])


def count_jobs_by_state(backend: Backend) -> None:
    query = select(Job.kind, Job.state, func.count()).group_by(Job.kind, Job.state)
    with backend.sessions() as session:
        counts = {(kind, state): count for kind, state, count in session.execute(query)}
    for kind in Kind:
        for state in State:
            _JOBS.labels(kind, state).set(counts.get((kind, state), 0))


router = APIRouter(
    prefix="/v1", tags=["jobs"], lifespan=background.every(GAUGE_SECONDS, count_jobs_by_state)
)

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=r"^[ -~]{1,255}$",
        description="A request that is repeated under its key answers with the same job, for as "
        "long as the service exists. The same key with another body gets 422.",
    ),
]


def _readers_job(_: Reader, session: Transaction, job_id: str) -> Job:
    return service.get_job(session, job_id)


ReadersJob = Annotated[Job, Depends(_readers_job, scope="function")]


@router.post("/jobs", status_code=HTTPStatus.ACCEPTED)
def create_job(
    _: Admin, backend: CurrentBackend, body: JobRequest, key: IdempotencyKey = None
) -> JobView:
    """Queue a training. The model is created with its first version.

    A channel in `start_from` means its version at the time of the request.
    """
    return JobView.model_validate(submission.submit_training(backend, body, key))


@router.post("/evaluations", status_code=HTTPStatus.ACCEPTED)
def create_evaluation(
    _: Admin, backend: CurrentBackend, body: EvaluationRequest, key: IdempotencyKey = None
) -> JobView:
    """Queue a job that measures versions. A channel means its main version now.

    The job's `result.versions` has what `scralign evaluate --json` prints for each, but only the 20
    worst `images` and `image_groups`. Each has a `comparison` with the first, which is null where
    their points or normalisers differ.
    """
    return JobView.model_validate(submission.submit_evaluation(backend, body, key))


@router.get("/jobs")
def list_jobs(
    _: Reader,
    session: Transaction,
    page: Paging,
    model: Name | None = None,
    state: State | None = None,
    kind: Kind = Kind.TRAINING,
) -> JobList:
    """The newest first."""
    jobs, cursor = service.list_jobs(session, page, model, state, kind)
    return JobList.model_validate({"jobs": jobs, "next_cursor": cursor})


@router.get("/jobs/{job_id}")
def get_job(job: ReadersJob) -> JobView:
    return JobView.model_validate(job)


@router.get("/jobs/{job_id}/log")
def get_log(
    job: ReadersJob,
    session: Transaction,
    after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_LOG_LINES)] = MAX_LOG_LINES,
) -> LogView:
    """To poll, pass the last line's `number` as `after`."""
    return LogView.model_validate({"lines": journal.read_log(session, job.id, after, limit)})


@router.get("/jobs/{job_id}/curves")
def get_curves(job: ReadersJob) -> CurvesView:
    """The losses so far. A point's `fraction` is of the whole job."""
    return CurvesView.model_validate(job)


@router.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(
    job: ReadersJob,
    backend: CurrentBackend,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0,
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: `log` for each line, and `job` and `curves` whole at each change.

    The stream ends when the job has finished or the service stops, and the token is checked only at
    its start. `Last-Event-ID` skips the lines already seen.
    """
    async for event in events.follow(backend, job.id, last_event_id):
        yield event


@router.post("/jobs/{job_id}/cancel")
def cancel_job(_: Admin, backend: CurrentBackend, session: Transaction, job_id: str) -> JobView:
    """Kill the job's process. Answers 409 if it has already succeeded or failed."""
    make_room(backend.settings.data_dir)  # on a full disk, its data set can then be deleted
    return JobView.model_validate(service.cancel_job(session, job_id))
