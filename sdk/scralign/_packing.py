"""A data set as the zip file that the service takes."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from scralign._errors import InputError
from scralign._folders import files_under


@contextmanager
def open_as_zip(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.is_dir():
            with tempfile.TemporaryFile() as file:
                _pack(path, file)
                file.seek(0)
                yield file
        else:
            with path.open("rb") as file:
                yield file
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    except UnicodeEncodeError as error:
        raise InputError(f"{error.object!r}: the file's name is not UTF-8") from error


def _pack(folder: Path, file: IO[bytes]) -> None:
    # Uncompressed, since images are nearly all of the bytes. Zip has no dates before 1980.
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for member in files_under(folder):
            if not member.is_file():
                raise InputError(f"{member}: is a broken link, or is not a regular file")
            archive.write(member, member.relative_to(folder))
