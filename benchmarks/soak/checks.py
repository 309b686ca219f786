"""What a service must hold: all that was `done`, each thing once, and nothing but what was `sent`.

For a backup, `done` is taken before it began, and `sent` after it ended.
"""

import hashlib
import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import httpx
from sqlalchemy import select

from benchmarks.soak.workload import CHANNEL, RELEASED_VERSIONS, Requests
from scralign_service.datasets.tables import LIVE, Snapshot
from scralign_service.models.tables import Version
from scralign_service.store.backend import Backend
from scralign_service.store.integrity import sqlite_damage
from scralign_service.store.orphans import remove_orphans
from scralign_service.store.storage import Kind


def find_faults(api: httpx.Client, done: Requests, sent: Requests) -> Iterator[str]:
    for check in (_datasets, _models, _jobs, _promotions, _telemetry):
        yield from check(api, done, sent)


def stored_files(backend: Backend) -> set[tuple[Kind, str]]:
    kinds: tuple[Kind, ...] = ("datasets", "models", "pictures", "checkpoints")
    return {(kind, key) for kind in kinds for key in backend.storage.keys(kind)}


def find_orphans(backend: Backend) -> Iterator[str]:
    """In a stopped service, once its own clean-up has run without the hour's wait."""
    remove_orphans(backend, grace=timedelta())
    with backend.sessions() as session:
        named = {("datasets", key) for key in session.scalars(select(Snapshot.sha256).where(LIVE))}
        for version in session.scalars(select(Version)):
            if version.purge_at or not version.deleted_at:
                named |= {("models", version.sha256), ("pictures", version.worst_fits_sha256 or "")}
    stored = stored_files(backend)
    for kind, key in stored - named:
        yield f"orphaned: the file {kind}/{key}"
    for name, key in named - stored - {("pictures", "")}:
        yield f"lost: the file {name}/{key}"
    for pattern in ("scralign-scratch/*", "files/drafts/*"):
        if len(folders := list(backend.settings.data_dir.glob(pattern))) > 1:
            yield f"orphaned: all but one of {folders}"
    if backend.engine.name == "sqlite" and (damage := sqlite_damage(backend.engine)):
        yield f"lost: the database is damaged ({damage})"


def _listed(api: httpx.Client, path: str, field: str) -> list[Any]:
    items: list[Any] = []
    query: dict[str, Any] = {"limit": 500}
    while (response := api.get(path, params=query)).status_code != 404:
        page = response.raise_for_status().json()
        items += page[field]
        if not page["next_cursor"]:
            break
        query["cursor"] = page["next_cursor"]
    return items


def _presence(what: str, names: list[str], done: Requests, sent: Requests) -> Iterator[str]:
    for name in getattr(done, what).keys() - sent.deletions - set(names):
        yield f"lost: {name} of the {what}"
    for name, count in Counter(names).items():
        if name in done.deletions:
            yield f"lost: the deletion of {name} of the {what}"
        if count > 1 or name not in getattr(sent, what):
            yield f"doubled: {name} of the {what}"


def _datasets(api: httpx.Client, done: Requests, sent: Requests) -> Iterator[str]:
    names = {each["name"] for each in _listed(api, "/v1/datasets", "datasets")} - {"faces"}
    snapshots = [
        snapshot["name"]
        for name in names
        for snapshot in _listed(api, f"/v1/datasets/{name}/snapshots", "datasets")
    ]
    yield from _presence("datasets", snapshots, done, sent)
    for name in names:
        try:
            with zipfile.ZipFile(io.BytesIO(api.get(f"/v1/datasets/{name}/file").content)) as file:
                files = {entry: file.read(entry) for entry in file.namelist()}
        except zipfile.BadZipFile:
            files = {}
        if files != sent.datasets.get(name):
            yield f"lost: the files of the data set {name}"


def _models(api: httpx.Client, done: Requests, sent: Requests) -> Iterator[str]:
    versions = _listed(api, "/v1/models/uploaded/versions", "versions")
    yield from _presence("models", [each["sha256"] for each in versions], done, sent)
    for version in versions:
        if done.models.get(version["sha256"], version["version"]) != version["version"]:
            yield f"lost: the number of uploaded@{version['version']}"
    yield from _model_files(api, versions)


def _model_files(api: httpx.Client, versions: list[Any]) -> Iterator[str]:
    for sha256, version in {each["sha256"]: each for each in versions}.items():
        path = f"/v1/models/{version['model']}/versions/{version['version']}/file"
        if hashlib.sha256(api.get(path).content).hexdigest() != sha256:
            yield f"lost: {path}"


def _jobs(api: httpx.Client, done: Requests, sent: Requests) -> Iterator[str]:
    jobs = {job["id"]: job for job in _listed(api, "/v1/jobs", "jobs")}
    versions = _listed(api, "/v1/models/trained/versions", "versions")
    for job_id in set(done.jobs.values()) - jobs.keys():
        yield f"lost: job {job_id}"
    if len(jobs) > len(sent.jobs):
        yield f"doubled: {len(jobs)} jobs came of {len(sent.jobs)} submissions"
    made = Counter(each["lineage"]["job"] for each in versions)
    for job_id, job in jobs.items():
        if job["error"]:
            yield f"lost: job {job_id}, which failed: {job['error']}"
        if (count := made.pop(job_id, 0)) != (job["state"] == "succeeded"):
            fault = "doubled" if count else "lost"
            yield f"{fault}: job {job_id} is {job['state']} with {count} versions"
    for job_id in made:
        yield f"orphaned: the version of job {job_id}"
    if len({each["sha256"] for each in versions}) > 1:
        yield "lost: part of a training, as one recipe gave different models"
    yield from _model_files(api, versions)


def _promotions(api: httpx.Client, done: Requests, sent: Requests) -> Iterator[str]:
    numbers = [int(each["reason"]) for each in _listed(api, f"{CHANNEL}/history", "history")][::-1]
    if missing := set(done.promotions) - set(numbers):
        yield f"lost: promotions {sorted(missing)}"
    elif numbers != sent.promotions[: len(numbers)]:
        yield "doubled: a promotion"
    if numbers and api.get(CHANNEL).json()["version"] != numbers[-1] % RELEASED_VERSIONS + 1:
        yield "lost: the channel is not where its history ends"


def _telemetry(api: httpx.Client, done: Requests, sent: Requests) -> Iterator[str]:
    groups = api.get("/v1/telemetry/summary").raise_for_status().json()["groups"]
    frames, expected = sum(group["frames"] for group in groups), sum(done.batches)
    counts = range(len(done.batches), len(sent.batches) + 1)
    if frames not in (sum(sent.batches[:count]) for count in counts):
        fault = "lost" if frames < expected else "doubled"
        yield f"{fault}: {frames} frames were counted, and {expected} acknowledged"
