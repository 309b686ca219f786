"""Each job's own log."""

import logging
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scralign_service.jobs.tables import Job, LogLine
from scralign_service.store.database import now

MAX_LINE_LENGTH = 2000

logger = logging.getLogger(__name__)


def write_line(session: Session, job: Job, text: str, time: datetime | None = None) -> None:
    """The transaction has already changed the job's row, so no other can take the same number."""
    last = session.scalar(select(func.max(LogLine.number)).where(LogLine.job_id == job.id)) or 0
    line = LogLine(job_id=job.id, number=last + 1, time=time or now(), text=storable(text))
    session.add(line)
    logger.info(line.text, extra={"job": job.id})


def read_log(
    session: Session, job_id: str, after: int = 0, limit: int | None = None
) -> Sequence[LogLine]:
    query = select(LogLine).where(LogLine.job_id == job_id, LogLine.number > after)
    return session.scalars(query.order_by(LogLine.number).limit(limit)).all()


def storable(text: str) -> str:
    """A message may quote a user's file, and databases refuse NULs and lone surrogates."""
    return text[:MAX_LINE_LENGTH].replace("\0", "\\0").encode(errors="backslashreplace").decode()
