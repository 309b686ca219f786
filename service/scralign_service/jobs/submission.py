"""Checks a request, and puts its job in the queue."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from scralign import InputError
from scralign._aligner import BUNDLED_MODEL
from scralign._protocol import LATEST_CHANNEL
from scralign._references import Reference
from scralign_service.datasets.service import SNAPSHOTS_LOCK, get_dataset
from scralign_service.datasets.tables import Snapshot
from scralign_service.errors import ConflictError, InvalidError
from scralign_service.jobs.journal import write_line
from scralign_service.jobs.schemas import EvaluationRequest, JobRequest
from scralign_service.jobs.service import count_jobs
from scralign_service.jobs.tables import BUNDLED, UNFINISHED, FurtherDataset, Job, Kind
from scralign_service.models.channels import get_channel
from scralign_service.models.versions import get_model, get_version
from scralign_service.store.backend import Backend
from scralign_service.store.database import lock


def submit_training(backend: Backend, request: JobRequest, key: str | None = None) -> Job:
    return _submit(backend, request, key, lambda session: _training(session, request))


def submit_evaluation(backend: Backend, request: EvaluationRequest, key: str | None = None) -> Job:
    return _submit(backend, request, key, lambda session: _evaluation(session, request))


def _submit(
    backend: Backend, request: BaseModel, key: str | None, describe: Callable[[Session], Job]
) -> Job:
    fields = json.dumps(request.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
    request_sha256 = hashlib.sha256(fields.encode()).hexdigest()
    with backend.sessions.begin() as session:
        # Keeps the data sets from deletion, and also makes submissions take turns.
        lock(session, SNAPSHOTS_LOCK)
        if key and (earlier := session.scalar(select(Job).where(Job.idempotency_key == key))):
            if earlier.request_sha256 != request_sha256:
                raise InvalidError(f"Idempotency-Key: belongs to another request, job {earlier.id}")
            return earlier
        job = describe(session)
        limit = backend.settings.max_unfinished_jobs
        if count_jobs(session, UNFINISHED) >= limit:
            raise ConflictError(f"the queue is at its limit of {limit} jobs; wait, or cancel one")
        job.idempotency_key, job.request_sha256 = key, request_sha256
        session.add(job)
        session.flush()
        write_line(session, job, "Queued")
    return job


def _training(session: Session, request: JobRequest) -> Job:
    names = [request.dataset] if isinstance(request.dataset, str) else request.dataset
    dataset, *further = datasets = [_annotated(session, "dataset", name) for name in names]
    if len({each.sha256 for each in datasets}) < len(datasets):
        raise InvalidError("dataset: names the same data twice")
    for each in further:
        _check_points("dataset", each, dataset)
    validation = None
    if request.validation:
        validation = _annotated(session, "validation", request.validation)
        _check_points("validation", validation, dataset)
    if request.start_from is not None and request.backgrounds:
        raise InvalidError(
            "backgrounds: fine-tuning keeps the starting model's detector; give none"
        )
    return Job(
        kind=Kind.TRAINING,
        model=request.model,
        recipe=request.stored_recipe(),
        start_from=None if request.start_from is None else _start(session, request.start_from),
        dataset=dataset,
        further_datasets=[
            FurtherDataset(position=position, snapshot=each)
            for position, each in enumerate(further, 2)
        ],
        validation=validation,
        backgrounds=get_dataset(session, request.backgrounds) if request.backgrounds else None,
    )


def _check_points(field: str, snapshot: Snapshot, first: Snapshot) -> None:
    if snapshot.points != first.points:
        raise InvalidError(
            f"{field}: {snapshot.name!r} has {snapshot.points} points, "
            f"but {first.name!r} has {first.points}"
        )


def _start(session: Session, wanted: str) -> dict[str, Any]:
    """Settled now, so that a channel's later moves do not change the job."""
    if wanted == BUNDLED:
        sha256 = hashlib.sha256(BUNDLED_MODEL.read_bytes()).hexdigest()
        return {"model": BUNDLED, "version": None, "sha256": sha256}
    try:
        reference = Reference.parse(wanted)
    except InputError as error:
        raise InvalidError(f"start_from: {error}") from None
    number = _version_number(session, reference.model, reference.channel or reference.version)
    version = get_version(session, reference.model, number)
    return {"model": version.model, "version": number, "sha256": version.sha256}


def _evaluation(session: Session, request: EvaluationRequest) -> Job:
    numbers = [_version_number(session, request.model, wanted) for wanted in request.versions]
    return Job(
        kind=Kind.EVALUATION,
        model=request.model,
        recipe={"versions": list(dict.fromkeys(numbers))},
        dataset=_annotated(session, "dataset", request.dataset),
        further_datasets=[],
        validation=None,
        backgrounds=None,
    )


def _version_number(session: Session, model: str, wanted: int | str) -> int:
    if isinstance(wanted, int):
        return get_version(session, model, wanted).version
    if wanted == LATEST_CHANNEL:
        return get_model(session, model).latest
    return get_channel(session, model, wanted).target.version


def _annotated(session: Session, field: str, name: str) -> Snapshot:
    snapshot = get_dataset(session, name)
    if not snapshot.faces:
        raise InvalidError(f"{field}: {name!r} has no annotations, so it can only be `backgrounds`")
    return snapshot
