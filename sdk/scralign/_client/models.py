"""The client's registry. A reference is "name@channel", "name@3", or "name" for stable."""

import os
from pathlib import Path

from scralign._connection import Connection, Json, OnProgress
from scralign._device.source import ModelSource
from scralign._errors import InputError
from scralign._references import Reference, model_path


class Models:
    _connection: Connection
    _source: ModelSource

    def models(self) -> list[Json]:
        return self._connection.get_all("/v1/models", "models")

    def versions(self, model: str) -> list[Json]:
        return self._connection.get_all(f"{model_path(model)}/versions", "versions")

    def version(self, reference: str) -> Json:
        """A version's hash and size and, unless a device asks, its lineage and report."""
        return self._connection.get(self._version_path(reference))

    def worst_fits(self, reference: str) -> bytes:
        """A JPEG of the validation faces that the version fits worst."""
        return self._connection.get_bytes(f"{self._version_path(reference)}/worst-fits")

    def upload_model(
        self, model: str, path: str | os.PathLike[str], *, on_progress: OnProgress | None = None
    ) -> Json:
        """Make a .scrm file the next version, or return the version that has the same bytes."""
        try:
            file = Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        with file:
            return self._connection.post_file(f"{model_path(model)}/versions", file, on_progress)

    def delete_version(self, model: str, version: int) -> None:
        """Refused while a channel points at it. Its number is never used again."""
        self._connection.delete(f"{model_path(model)}/versions/{version:d}")

    def delete_model(self, model: str) -> None:
        """Refused while it has a channel."""
        self._connection.delete(model_path(model))

    def _version_path(self, reference: str) -> str:
        release = self._source.resolve(Reference.parse(reference), staged=False)
        return f"{model_path(release.model)}/versions/{release.version}"
