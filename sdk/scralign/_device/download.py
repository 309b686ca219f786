"""A model's file, fetched from where an earlier try ended and checked against its hash."""

import hashlib
import os
from typing import IO

from scralign._connection import Connection
from scralign._errors import IntegrityError, UnreachableError
from scralign._protocol import protocol
from scralign._references import Release


def complete(file: IO[bytes], release: Release, connection: Connection) -> None:
    """Adds what `file` lacks. After an UnreachableError it holds what came, for the next try."""
    has_head_start = file.seek(0, os.SEEK_END) > 0
    _fetch_the_rest(file, release, connection)
    file.seek(0)
    if hashlib.sha256(file.read()).hexdigest() == release.sha256:
        return
    _empty(file)
    if not has_head_start:
        raise IntegrityError(
            f"{release.reference}: the download does not match its SHA-256 {release.sha256}, "
            "and was discarded"
        )
    # The fault may have been in the old part, as after a power cut.
    complete(file, release, connection)


def _fetch_the_rest(file: IO[bytes], release: Release, connection: Connection) -> None:
    path = protocol.file_path(release)
    while (start := file.tell()) < release.size_bytes:
        try:
            with connection.download(path, start=start, sha256=release.sha256) as download:
                head = (download.headers.get(name, "") for name in ("Content-Type", "ETag"))
                protocol.read_file_head(release, *head)
                if not download.is_partial:
                    _empty(file)
                for chunk in download.chunks:
                    file.write(chunk)
                    file.flush()
                    if file.tell() > release.size_bytes:
                        break
            return
        except UnreachableError:
            # A link that breaks again and again is worth another try for as long as bytes come.
            if file.tell() <= start:
                raise


def _empty(file: IO[bytes]) -> None:
    file.seek(0)
    file.truncate()
