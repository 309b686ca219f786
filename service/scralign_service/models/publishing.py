"""From a model file to a numbered version."""

import hashlib
from typing import Any, TypedDict

from sqlalchemy import select
from sqlalchemy.orm import Session

from scralign import Aligner
from scralign._protocol import STABLE_CHANNEL
from scralign_service.learning import TrainedModel
from scralign_service.models.channels import promote
from scralign_service.models.purging import keep_files
from scralign_service.models.tables import Model, Version
from scralign_service.models.versions import lock_model, next_sequence
from scralign_service.store.backend import Backend
from scralign_service.store.database import upsert


class StoredModel(TypedDict):
    """A model whose files are in storage, and which has no number yet."""

    sha256: str
    size_bytes: int
    worst_fits_sha256: str | None
    needed_runtime: str
    licence: str | None
    report: dict[str, Any]


def store_files(backend: Backend, trained: TrainedModel) -> StoredModel:
    aligner, picture = Aligner(trained.model), trained.worst_fits
    stored = StoredModel(
        sha256=hashlib.sha256(trained.model).hexdigest(),
        size_bytes=len(trained.model),
        worst_fits_sha256=hashlib.sha256(picture).hexdigest() if picture else None,
        needed_runtime=aligner.needed_runtime,
        licence=aligner.metadata.get("licence"),
        report=trained.report,
    )
    keep_files(backend, stored["sha256"], stored["worst_fits_sha256"])
    backend.storage.put("models", stored["sha256"], trained.model)
    if stored["worst_fits_sha256"]:
        backend.storage.put("pictures", stored["worst_fits_sha256"], picture)
    return stored


def add_version(
    session: Session,
    name: str,
    stored: StoredModel,
    lineage: dict[str, Any],
    *,
    job_id: str | None = None,
) -> Version:
    """A job that has a version already gets that one again."""
    lock_model(session, name)
    if job_id and (earlier := session.scalar(select(Version).where(Version.job_id == job_id))):
        return earlier
    number = session.execute(
        upsert(session, Model)
        .values(name=name, last_number=1, sequence=0)
        .on_conflict_do_update(index_elements=["name"], set_={"last_number": Model.last_number + 1})
        .returning(Model.last_number)
    ).scalar_one()
    version = Version(model=name, version=number, lineage=lineage, job_id=job_id, **stored)
    session.add(version)
    next_sequence(session, name)
    # No device runs this model yet, so releasing the first version replaces nothing.
    if number == 1:
        promote(session, name, STABLE_CHANNEL, number, actor="service", reason="the first version")
    return version
