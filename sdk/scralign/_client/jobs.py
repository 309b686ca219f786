"""The client's trainings and evaluations."""

from collections.abc import Sequence

from scralign._client.job import Job
from scralign._connection import Connection, Json
from scralign._references import checked_name


class Jobs:
    _connection: Connection

    def train(
        self,
        model: str,
        dataset: str | Sequence[str],
        *,
        start_from: str | None = None,
        preset: str = "default",
        seed: int = 0,
        settings: Json | None = None,
        scheme: Json | None = None,
        validation: str | None = None,
        backgrounds: str | None = None,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queue a job that makes the next version of `model`. Data sets are given by name.

        `start_from` is a model to fine-tune: "bundled", "name@3" or "name@channel".
        The same request with the same `idempotency_key` gives the same job, from any process.
        """
        request = {
            "model": model,
            "dataset": dataset if isinstance(dataset, str) else list(dataset),
            "preset": preset,
            "seed": seed,
            "settings": {} if settings is None else settings,
            "scheme": scheme,
            "validation": validation,
            "backgrounds": backgrounds,
        }
        if start_from is not None:
            request["start_from"] = start_from
        return self._submit("/v1/jobs", request, idempotency_key)

    def evaluate(
        self,
        model: str,
        versions: Sequence[int | str],
        dataset: str,
        *,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queue a job whose `result` measures versions or channels, each against the first."""
        listed = [versions] if isinstance(versions, int | str) else list(versions)
        request = {"model": model, "versions": listed, "dataset": dataset}
        return self._submit("/v1/evaluations", request, idempotency_key)

    def job(self, job_id: str) -> Job:
        fields = self._connection.get(f"/v1/jobs/{checked_name('job_id', job_id)}")
        return Job(self._connection, fields)

    def jobs(
        self, *, model: str | None = None, state: str | None = None, kind: str = "training"
    ) -> list[Job]:
        """The newest first. The other `kind` is "evaluation"."""
        listed = self._connection.get_all("/v1/jobs", "jobs", model=model, state=state, kind=kind)
        return [Job(self._connection, fields) for fields in listed]

    def _submit(self, path: str, request: Json, key: str | None) -> Job:
        return Job(self._connection, self._connection.post_once(path, request, key))
