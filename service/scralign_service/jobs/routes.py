from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Request

from scralign_service.auth.permissions import Admin
from scralign_service.dependencies import CurrentBackend, Transaction
from scralign_service.jobs import service
from scralign_service.jobs.schemas import JobList, JobRequest, JobView
from scralign_service.jobs.tables import State
from scralign_service.jobs.worker import Worker
from scralign_service.schemas import Name

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


async def _worker(request: Request) -> Worker:
    worker: Worker = request.app.state.worker
    return worker


CurrentWorker = Annotated[Worker, Depends(_worker)]


@router.post("", status_code=HTTPStatus.ACCEPTED)
def create_job(
    _: Admin, backend: CurrentBackend, worker: CurrentWorker, body: JobRequest
) -> JobView:
    job = service.create_job(backend, body)
    worker.enqueue(job.id)
    return JobView.model_validate(job)


@router.get("")
def list_jobs(
    _: Admin, session: Transaction, model: Name | None = None, state: State | None = None
) -> JobList:
    return JobList.model_validate({"jobs": service.list_jobs(session, model, state)})


@router.get("/{job_id}")
def get_job(_: Admin, session: Transaction, job_id: str) -> JobView:
    return JobView.model_validate(service.get_job(session, job_id))


@router.post("/{job_id}/cancel")
def cancel_job(_: Admin, session: Transaction, job_id: str) -> JobView:
    return JobView.model_validate(service.cancel_job(session, job_id))
