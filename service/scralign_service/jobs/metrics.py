"""The queue, as Prometheus sees it."""

from prometheus_client import Gauge
from sqlalchemy import func, select

from scralign_service.jobs.tables import Job, Kind, State
from scralign_service.store.backend import Backend

REFRESH_SECONDS = 5

_JOBS = Gauge("scralign_jobs", "Jobs in the database.", ["kind", "state"])


def count_jobs_by_state(backend: Backend) -> None:
    query = select(Job.kind, Job.state, func.count()).group_by(Job.kind, Job.state)
    with backend.sessions() as session:
        counts = {(kind, state): count for kind, state, count in session.execute(query)}
    for kind in Kind:
        for state in State:
            _JOBS.labels(kind, state).set(counts.get((kind, state), 0))
