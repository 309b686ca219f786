"""Files, named by the SHA-256 of their content. A row is written only after its files."""

from pathlib import Path
from typing import IO, Literal

from obstore.store import LocalStore

Kind = Literal["datasets", "models", "pictures"]


class Storage:
    def __init__(self, folder: Path) -> None:
        self._store = LocalStore(folder, mkdir=True)

    def put(self, kind: Kind, sha256: str, content: bytes | IO[bytes]) -> None:
        self._store.put(f"{kind}/{sha256}", content, max_concurrency=2)

    def read(self, kind: Kind, sha256: str) -> bytes:
        return bytes(self._store.get(f"{kind}/{sha256}").bytes())

    def copy_to(self, kind: Kind, sha256: str, target: IO[bytes]) -> None:
        for chunk in self._store.get(f"{kind}/{sha256}").stream():
            target.write(chunk)
