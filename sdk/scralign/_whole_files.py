"""Files that other processes, and this one after a power cut, see whole or not at all."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path


def write_whole(target: Path, chunks: Iterable[bytes], *, is_one_of_many: bool = False) -> None:
    """Waiting for the disk takes milliseconds, so one file of many waits only if it replaces
    another. A power cut may then leave a new file empty, but never costs an old one."""
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary.open("xb") as file:
            file.writelines(chunks)
            if not is_one_of_many or target.exists():
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        error.filename = str(target)  # the temporary name would mean nothing to a user
        raise
    finally:
        temporary.unlink(missing_ok=True)
