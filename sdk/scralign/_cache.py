"""Model files named by their hash, and small refs that remember what a name last meant.

Every file is renamed into place whole, so several processes can share one cache.
"""

import dataclasses
import hashlib
import json
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from scralign._errors import InputError, IntegrityError
from scralign._references import Reference, Release


class ModelCache:
    def __init__(self, folder: Path, service_url: str) -> None:
        self._folder = folder
        # Two services can each have a `face@stable`.
        self._refs = folder / "refs" / hashlib.sha256(service_url.encode()).hexdigest()[:16]

    def path(self, release: Release) -> Path:
        return self._folder / "blobs" / f"{release.sha256}.scrm"

    def holds(self, release: Release) -> bool:
        """Whether the file is there and undamaged."""
        try:
            with self.path(release).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == release.sha256
        except OSError:
            return False

    def store(self, release: Release, chunks: Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        with self._replacing(self.path(release)) as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
                if file.tell() > release.size_bytes:
                    break
            if digest.hexdigest() != release.sha256:
                raise IntegrityError(
                    f"{release.reference}: the download does not match its SHA-256 "
                    f"{release.sha256}, and was discarded"
                )

    def remember(self, reference: Reference, release: Release) -> None:
        if self._read_ref(reference) != release:
            with self._replacing(self._ref_path(reference)) as file:
                file.write(json.dumps(dataclasses.asdict(release)).encode())

    def recall(self, reference: Reference) -> Release | None:
        """What the reference meant when it was last pulled, if that file is still good."""
        release = self._read_ref(reference)
        return release if release and self.holds(release) else None

    def _ref_path(self, reference: Reference) -> Path:
        return self._refs / f"{reference}.json"

    def _read_ref(self, reference: Reference) -> Release | None:
        try:
            return Release.from_json(json.loads(self._ref_path(reference).read_bytes()))
        except (OSError, ValueError):
            return None

    @contextmanager
    def _replacing(self, target: Path) -> Iterator[IO[bytes]]:
        draft = target.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("xb") as file:
                    yield file
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"{self._folder}: the model cache cannot be written: {error.strerror}; "
                "set SCRALIGN_CACHE_DIR to another folder"
            ) from error
