"""A data set as the zip file that the service takes."""

import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from scralign._errors import InputError
from scralign._media.folders import VIDEO_SUFFIXES, files_under, is_image


@contextmanager
def open_as_zip(path: Path) -> Iterator[IO[bytes]]:
    from scralign._labels.reading import FILE_SUFFIXES

    try:
        if path.is_dir():
            archive = _pack(path, files_under(path))
        elif path.suffix.lower() in FILE_SUFFIXES:
            members = _with_its_pictures(path)
            archive = _pack(Path(os.path.commonpath(members)), members)
        else:
            archive = path.open("rb")
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    except UnicodeEncodeError as error:
        raise InputError(f"{error.object!r}: the file's name is not UTF-8") from error
    with archive:
        yield archive


def _pack(folder: Path, members: Iterable[Path]) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        # Uncompressed, since images are nearly all of the bytes. Zip has no dates before 1980.
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for member in members:
                if not member.is_file():
                    raise InputError(f"{member}: is a broken link, or is not a regular file")
                archive.write(member, member.relative_to(folder))
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def _with_its_pictures(annotations: Path) -> list[Path]:
    """The file may lie among private ones, so only those that it names leave the machine."""
    from scralign._labels.reading import used_files

    files = used_files(annotations)
    if not any(is_image(file) or file.suffix.lower() in VIDEO_SUFFIXES for file in files):
        raise InputError(
            f"{annotations}: names no image that is near it; "
            "upload the folder that holds both it and the images"
        )
    return files
