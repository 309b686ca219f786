"""Model files named by their hash, and small notes on what a name last meant.

Every file is renamed into place whole, so several processes can share one cache. A note that
cannot be written is skipped: a full or read-only disk must not stop a device.
"""

import hashlib
import itertools
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal

from filelock import FileLock

import scralign
from scralign._protocol import protocol
from scralign._references import Reference, Release
from scralign._whole_files import write_whole

# What a name meant when it was last pulled, and when it last gave a model that loaded.
NoteKind = Literal["refs", "good"]

NOTE_LOCK_SECONDS = 1.0

logger = logging.getLogger("scralign")


class ModelCache:
    def __init__(self, folder: Path, service: str) -> None:
        self.folder = folder
        self._service = service
        # These two protect the device, so they hold for this process even without a disk.
        self._sequences: dict[Path, int] = {}
        self._dropped: dict[Release, str] = {}

    def path(self, release: Release) -> Path:
        return self.folder / "blobs" / f"{release.sha256}.scrm"

    def read(self, release: Release) -> bytes | None:
        """The file's contents, if it is there and undamaged."""
        content = _read(self.path(release))
        return content if hashlib.sha256(content).hexdigest() == release.sha256 else None

    @contextmanager
    def download_lock(self, release: Release, timeout: float) -> Iterator[None]:
        with FileLock(self._partial_path(release).with_suffix(".lock"), timeout):
            yield

    @contextmanager
    def partial(self, release: Release) -> Iterator[IO[bytes]]:
        """The download so far, which becomes the model's file if the block succeeds."""
        path = self._partial_path(release)
        try:
            with path.open("a+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            self.path(release).parent.mkdir(exist_ok=True)
            path.replace(self.path(release))
        except OSError:
            path.unlink(missing_ok=True)  # a full disk needs the room more than the head start
            raise

    def remember(self, kind: NoteKind, reference: Reference, release: Release) -> None:
        """Also under the version's number, unless a program has asked for that in its own right."""
        by_number = self.recall(kind, release.reference)
        is_pinned = by_number and by_number == release and not by_number.channel
        text = protocol.write_note(release).encode()
        is_news = self.recall(kind, reference) != release
        for name in [reference] if is_pinned else [reference, release.reference]:
            path = self._note_path(kind, f"{name}.json")
            with self._if_writable():
                if _read(path) == text:
                    path.touch()  # for `_prune`
                else:
                    write_whole(path, [text])
        if is_news:
            with self._if_writable():
                self._prune()

    def recall(self, kind: NoteKind, reference: Reference) -> Release | None:
        return protocol.read_note(reference, _read(self._note_path(kind, f"{reference}.json")))

    def key_path(self, token: str) -> Path:
        """For each token, since a service that is made anew at an address has a new admin token."""
        return self._note_path("keys", hashlib.sha256(token.encode()).hexdigest()[:16])

    def kept_key(self, token: str) -> bytes:
        return _read(self.key_path(token))

    def keep_key(self, token: str, answer: bytes) -> None:
        with self._if_writable():
            write_whole(self.key_path(token), [answer])

    def highest_sequence(self, key: str, reference: Reference) -> int:
        path = self._note_path("sequences", key, str(reference))
        return max(_read_number(path), self._sequences.get(path, 0))

    def raise_sequence(self, key: str, reference: Reference, sequence: int) -> None:
        path = self._note_path("sequences", key, str(reference))
        self._sequences[path] = max(sequence, self._sequences.get(path, 0))
        if sequence > _read_number(path):
            with self._if_writable(), FileLock(path.with_name("lock"), NOTE_LOCK_SECONDS):
                write_whole(path, [b"%d" % max(sequence, _read_number(path))])

    def drop(self, release: Release, reason: str) -> None:
        self._dropped[release] = reason
        with self._if_writable():
            write_whole(self._dropped_path(release), [reason.encode()])

    def reason_dropped(self, release: Release) -> str:
        """Empty unless the version has failed to load."""
        noted = _read(self._dropped_path(release)).decode(errors="replace")
        return self._dropped.get(release, noted)

    def _prune(self) -> None:
        """Services may share a file, so this reads the notes of all."""
        files = {}
        for pattern in ("refs/*/*", "good/*/*", "blobs/*", "partial/*"):
            for path in self.folder.glob(pattern):
                with suppress(FileNotFoundError):
                    note = path.read_bytes() if path.suffix == ".json" else b""
                    files[path] = (os.fsencode(path.name), note, time.time() - path.stat().st_mtime)
        for path in itertools.compress(files, protocol.find_stale(list(files.values()))):
            path.unlink(missing_ok=True)

    def _partial_path(self, release: Release) -> Path:
        return self.folder / "partial" / release.sha256

    def _dropped_path(self, release: Release) -> Path:
        # A later runtime may load what this one cannot.
        name = f"{release.reference}-{release.sha256}-{scralign.__version__}"
        return self._note_path("dropped", name)

    def _note_path(self, kind: str, *names: str) -> Path:
        return self.folder.joinpath(kind, self._service, *names)

    @contextmanager
    def _if_writable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            logger.info("scralign: the cache %s cannot be written: %s", self.folder, error)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _read_number(path: Path) -> int:
    text = _read(path)
    return int(text) if text.isdigit() else 0
