"""A job's changes as server-sent events."""

from collections.abc import AsyncIterator

import anyio
from fastapi.sse import ServerSentEvent

from scralign_service.jobs.heartbeat import BEAT_SECONDS
from scralign_service.jobs.journal import read_log
from scralign_service.jobs.schemas import CurvesView, JobView, LogLineView
from scralign_service.jobs.service import get_job
from scralign_service.store.backend import Backend
from scralign_service.store.outages import describe_outage


async def follow(backend: Backend, job_id: str, after: int) -> AsyncIterator[ServerSentEvent]:
    """Ends with the job's last state, or when the service stops. Only log lines have ids."""
    last_job, last_curves = None, CurvesView(curves=[])
    while not backend.stopping.is_set():
        try:
            job, curves, lines = await anyio.to_thread.run_sync(_read, backend, job_id, after)
        except Exception as error:
            # Too late for a status. The client comes back, and then gets one.
            if describe_outage(error):
                return
            raise
        for line in lines:
            yield ServerSentEvent(event="log", id=str(line.number), data=line)
            after = line.number
        if curves != last_curves:
            yield ServerSentEvent(event="curves", data=curves)
        if job != last_job:
            yield ServerSentEvent(event="job", data=job)
        if job.finished_at:
            return
        last_job, last_curves = job, curves
        await anyio.sleep(BEAT_SECONDS)


def _read(
    backend: Backend, job_id: str, after: int
) -> tuple[JobView, CurvesView, list[LogLineView]]:
    with backend.sessions() as session:
        # The job before its log, so that a finished job comes with its last line.
        job = get_job(session, job_id)
        lines = [LogLineView.model_validate(line) for line in read_log(session, job_id, after)]
        return JobView.model_validate(job), CurvesView.model_validate(job), lines
