"""Files, in a folder or in S3. A file appears whole, and a row is written only after its files."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any, Literal

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from scralign_service.errors import UnavailableError
from scralign_service.settings import Settings
from scralign_service.store.reserve import require_room
from scralign_service.store.scratch import process_folder, remove_abandoned

Kind = Literal["datasets", "models", "pictures", "checkpoints", "pairing"]

CHUNK_BYTES = 2**17  # a slow download holds up to three in memory


class Storage:
    """An absent file is a FileNotFoundError, and a store that fails an UnavailableError."""

    def __init__(self, store: LocalStore | S3Store) -> None:
        self._store = store

    def put(self, kind: Kind, key: str, content: bytes | IO[bytes]) -> None:
        with _translated_errors():
            self._store.put(f"{kind}/{key}", content, max_concurrency=2)

    def chunks(self, kind: Kind, key: str, span: tuple[int, int] | None = None) -> Iterator[bytes]:
        """The file, or its bytes [start, end). It is opened before the first chunk is asked for."""
        with _translated_errors():
            file = self._store.get(f"{kind}/{key}", options={"range": span} if span else None)

        def stream() -> Iterator[bytes]:
            with _translated_errors():
                yield from map(bytes, file.stream(CHUNK_BYTES))

        return stream()

    def read(self, kind: Kind, key: str) -> bytes:
        return b"".join(self.chunks(kind, key))

    def copy_to(self, kind: Kind, key: str, target: IO[bytes]) -> None:
        target.writelines(self.chunks(kind, key))

    def exists(self, kind: Kind, key: str) -> bool:
        with suppress(FileNotFoundError), _translated_errors():
            self._store.head(f"{kind}/{key}")
            return True
        return False

    def keys(self, kind: Kind, folder: str = "") -> list[str]:
        with _translated_errors():
            files = self._store.list(f"{kind}/{folder}").collect()
        return sorted(file["path"].removeprefix(f"{kind}/") for file in files)

    def delete(self, kind: Kind, key: str) -> None:
        with suppress(FileNotFoundError), _translated_errors():
            self._store.delete(f"{kind}/{key}")

    def check(self) -> None:
        if not self.keys("pairing"):
            raise UnavailableError("the file store is empty; is its volume mounted?")

    def remove_abandoned_drafts(self) -> None:
        """S3 keeps unfinished uploads out of reach; a rule of the bucket removes them."""


class FolderStorage(Storage):
    """obstore's own writes to a folder are not synced, so a power cut could lose them."""

    def __init__(self, folder: Path, drafts: Path) -> None:
        super().__init__(LocalStore(folder))
        self._folder = folder
        self._drafts = drafts

    def put(self, kind: Kind, key: str, content: bytes | IO[bytes]) -> None:
        if kind != "pairing":
            require_room(self._folder.parent)
        target = self._folder / kind / key
        with tempfile.TemporaryDirectory(dir=self._drafts) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                shutil.copyfileobj(
                    io.BytesIO(content) if isinstance(content, bytes) else content, file
                )
            sync(draft)
            for parent in reversed(Path(kind, key).parents):
                (self._folder / parent).mkdir(0o700, exist_ok=True)
            draft.replace(target)
        for parent in Path(kind, key).parents:
            sync(self._folder / parent)

    def delete(self, kind: Kind, key: str) -> None:
        super().delete(kind, key)
        if "/" in key:
            with suppress(OSError):
                (self._folder / kind / key).parent.rmdir()

    def check(self) -> None:
        super().check()
        require_room(self._folder.parent)

    def remove_abandoned_drafts(self) -> None:
        remove_abandoned(self._drafts.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def open_storage(settings: Settings) -> Iterator[Storage]:
    if settings.storage_url:
        yield Storage(_s3_store(settings.storage_url, settings))
        return
    folder = settings.data_dir.resolve() / "files"
    folder.mkdir(0o700, exist_ok=True)
    with process_folder(folder / "drafts") as drafts:
        yield FolderStorage(folder, drafts)


def _s3_store(url: str, settings: Settings) -> S3Store:
    secret = settings.s3_secret_access_key
    given: dict[str, Any] = {
        "endpoint": settings.s3_endpoint,
        "region": settings.s3_region,
        "access_key_id": settings.s3_access_key_id,
        "secret_access_key": secret and secret.get_secret_value(),
    }
    with _translated_errors():
        return S3Store.from_url(
            url,
            disable_bulk_delete=True,  # some stores lack that call
            client_options={
                "allow_http": (settings.s3_endpoint or "").startswith("http://"),
                # The default bounds a whole download, however large, to 30 seconds.
                "timeout": timedelta(hours=6),
                "read_timeout": timedelta(seconds=30),
            },
            retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)},
            **{name: value for name, value in given.items() if value},
        )


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        cause = str(error).partition("\n\nDebug source")[0]
        raise UnavailableError(f"the file store failed: {cause}") from error
