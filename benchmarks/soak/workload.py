"""Clients that keep writing, and the record of what they asked for and what was acknowledged."""

import hashlib
import itertools
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

from tests.service.test_models import with_metadata
from tests.support.job_control import files_of, zipped
from tests.support.model_fixtures import TWO_STAGES

PATIENCE_SECONDS = 900
# Older uploads are deleted, which tests deletion and keeps the backups small.
KEPT_UPLOADS = 4
RELEASED_VERSIONS = 3
CHANNEL = "/v1/models/released/channels/beta"


@dataclass
class Requests:
    """Each by a name of its own, with what the service should then hold."""

    datasets: dict[str, dict[str, bytes]] = field(default_factory=dict)
    models: dict[str, int | None] = field(default_factory=dict)  # the version of each SHA-256
    deletions: set[str] = field(default_factory=set)
    jobs: dict[int, str] = field(default_factory=dict)
    promotions: list[int] = field(default_factory=list)
    batches: list[int] = field(default_factory=list)  # their frames

    def copy(self) -> "Requests":
        return Requests(**{name: value.copy() for name, value in vars(self).items()})


class Workload:
    def __init__(self, api: httpx.Client, faces: Path, seed: int) -> None:
        self.sent, self.acknowledged = Requests(), Requests()
        self.lost_answers = 0
        self._api, self._faces, self._rng = api, faces, random.Random(seed)
        self._ending = threading.Event()
        self._numbers = itertools.count()
        self._threads: list[threading.Thread] = []
        self.errors: list[Exception] = []

    def start(self) -> None:
        self._ask("POST", "/v1/datasets", **_form("faces", files_of(self._faces)))
        for number in range(RELEASED_VERSIONS):
            content = with_metadata(licence=f"released {number}")
            self._ask("POST", "/v1/models/released/versions", content=content)
        # Uploads take turns, so that the API needs one process to decode them.
        for action, pause in ((self._upload, 1.0), (self._promote, 0.6), (self._report, 0.4)):
            self._threads.append(
                threading.Thread(target=self._repeat, args=(action, pause), daemon=True)
            )
            self._threads[-1].start()

    def finish(self) -> None:
        """Waits for the requests under way."""
        self._ending.set()
        for thread in self._threads:
            thread.join()

    def submit_job(self) -> None:
        number = len(self.acknowledged.jobs)
        self.sent.jobs[number] = ""
        body = {"model": "trained", "dataset": "faces", **TWO_STAGES}
        job = self._ask("POST", "/v1/jobs", json=body, headers={"Idempotency-Key": str(number)})
        self.acknowledged.jobs[number] = job.json()["id"]

    def newest_job(self) -> Any:
        job_id = self.acknowledged.jobs[len(self.acknowledged.jobs) - 1]
        return self._ask("GET", f"/v1/jobs/{job_id}").json()

    def _repeat(self, action: Callable[[], None], pause: float) -> None:
        try:
            while not self._ending.is_set():
                action()
                time.sleep(self._rng.uniform(0, pause))
        except Exception as error:
            self.errors.append(error)

    def _ask(self, method: str, path: str, repeat: bool = True, **request: Any) -> httpx.Response:
        """Until it is answered or, without `repeat`, until it may have arrived."""
        deadline, may_have_arrived = time.monotonic() + PATIENCE_SECONDS, False
        while time.monotonic() < deadline:
            try:
                response = self._api.request(method, path, **request)
            except httpx.ConnectError:
                time.sleep(0.1)
            except httpx.TransportError:
                self.lost_answers, may_have_arrived = self.lost_answers + 1, True
                if not repeat:
                    raise
            else:
                deleted = method == "DELETE" and may_have_arrived and response.status_code == 404
                if not (response.is_success or deleted):
                    raise RuntimeError(f"{method} {path}: {response.status_code} {response.text}")
                return response
        raise TimeoutError(f"{method} {path}: was never answered")

    def _upload(self) -> None:
        """Half are given up when their answer is lost, as the service must then clean up."""
        upload = self._rng.choice((self._upload_dataset, self._upload_model))
        try:
            upload(f"n{next(self._numbers)}", self._rng.random() < 0.5)
        except httpx.TransportError:
            return
        done = self.acknowledged
        datasets = {name: f"/v1/datasets/{name}" for name in done.datasets}
        models = {
            key: f"/v1/models/uploaded/versions/{n}" for key, n in done.models.items() if n != 1
        }
        for paths in (datasets, models):
            for name in [name for name in paths if name not in done.deletions][:-KEPT_UPLOADS]:
                self.sent.deletions.add(name)
                self._ask("DELETE", paths[name])
                done.deletions.add(name)

    def _upload_dataset(self, name: str, repeat: bool) -> None:
        face = files_of(self._faces)
        files = {f"{name}{kind}": face[f"face_00000{kind}"] for kind in (".jpg", ".pts")}
        self.sent.datasets[name] = files
        self._ask("POST", "/v1/datasets", repeat, **_form(name, files))
        self.acknowledged.datasets[name] = files

    def _upload_model(self, name: str, repeat: bool) -> None:
        content = with_metadata(licence=name)
        sha256 = hashlib.sha256(content).hexdigest()
        self.sent.models[sha256] = None
        version = self._ask("POST", "/v1/models/uploaded/versions", repeat, content=content)
        self.acknowledged.models[sha256] = version.json()["version"]

    def _promote(self) -> None:
        number = len(self.sent.promotions)
        self.sent.promotions.append(number)
        body = {"version": number % RELEASED_VERSIONS + 1, "reason": str(number)}
        self._ask("PUT", CHANNEL, json=body)
        self.acknowledged.promotions.append(number)

    def _report(self) -> None:
        """Each batch has its own count of frames, so that a loss cannot hide a double."""
        number, frames = len(self.sent.batches), self._rng.randint(1, 10**5)
        batch = {
            "id": f"batch{number}",
            "model": "released",
            "version": 1,
            "device_type": "soak",
            "installation": f"{number % 5:032x}" if number % 5 else None,
            "frame": {"total_ns": 1000 * frames, "buckets": {159: frames}},
        }
        self.sent.batches.append(frames)
        self._ask("POST", "/v1/telemetry", json=batch)
        self.acknowledged.batches.append(frames)


def _form(name: str, files: dict[str, bytes]) -> dict[str, Any]:
    return {"data": {"name": name}, "files": {"file": ("data.zip", zipped(files))}}
