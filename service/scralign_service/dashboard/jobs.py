"""The Jobs page, and the pages of one job and one data set."""

from fastapi import Response

from scralign_service.auth.sessions import SignedOutError
from scralign_service.dashboard.model_charts import LossPoint, loss_curves
from scralign_service.dashboard.pages import CurrentPage, page_router
from scralign_service.datasets.checks import get_check
from scralign_service.datasets.service import list_datasets
from scralign_service.http.dependencies import CurrentBackend, Transaction
from scralign_service.http.paging import PageRequest, Paging
from scralign_service.http.schemas import Name
from scralign_service.jobs.journal import read_log
from scralign_service.jobs.schemas import JobView
from scralign_service.jobs.service import get_job, list_jobs
from scralign_service.learning.presets import PRESETS
from scralign_service.models.versions import live_models

router = page_router()

JOBS_ON_PAGE = 25
MAX_LOG_LINES = 200
MAX_PROBLEMS = 200


@router.get("/jobs")
def show_jobs(
    page: CurrentPage, session: Transaction, paging: Paging, dataset: str = ""
) -> Response:
    jobs, cursor = list_jobs(session, PageRequest(JOBS_ON_PAGE, paging.cursor))
    return page.render(
        "jobs",
        jobs=[JobView.model_validate(job) for job in jobs],
        next_cursor=cursor,
        datasets=list_datasets(session, PageRequest())[0],
        names=[model.name for model in session.scalars(live_models())],
        presets=PRESETS,
        preferred=dataset,
    )


@router.get("/jobs/{job_id}")
def show_job(page: CurrentPage, session: Transaction, job_id: Name) -> Response:
    job = get_job(session, job_id)
    return page.render(
        "job",
        job=JobView.model_validate(job),
        losses=loss_curves([LossPoint.model_validate(point) for point in job.curves]),
        log=read_log(session, job_id)[-MAX_LOG_LINES:],
    )


@router.get("/datasets/{name}")
def show_dataset(page: CurrentPage, backend: CurrentBackend, name: Name) -> Response:
    if not page.logged_in:
        raise SignedOutError("log in to see a data set")
    dataset = get_check(backend, name)
    return page.render("dataset", dataset=dataset, report=dataset.report, most=MAX_PROBLEMS)
