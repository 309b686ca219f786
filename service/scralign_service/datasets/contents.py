"""What a snapshot holds: its files and its terms. The zips are handled in a child process."""

import hashlib
import os
import sys
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

from scralign._labels.reading import used_files
from scralign._media.folders import files_under, is_hidden
from scralign_service.child import Report
from scralign_service.errors import InvalidError, TooLargeError
from scralign_service.learning.data import Checked, DatasetReport, check_dataset
from scralign_service.learning.data.archive import ArchiveTooLargeError, unpack

# A report is read whole into the API's memory. Its counts are of all problems.
MAX_STORED_PROBLEMS = 10_000
MAX_PROBLEMS_IN_ANSWER = 1000
_CHUNK_BYTES = 2**20


class Packed(NamedTuple):
    sha256: str
    """Of the files' paths and bytes."""
    size_bytes: int


def check_upload(
    report: Report, folder: Path, max_bytes: int, max_entries: int, strict: bool, file: IO[bytes]
) -> tuple[Checked, Packed]:
    """Leaves in `file` a zip of only the files that the data set uses."""
    try:
        unpack(file, folder, max_bytes=max_bytes, max_entries=max_entries)
    except ArchiveTooLargeError as error:
        raise TooLargeError(str(error)) from error
    checked = _check(report, folder)
    if reason := _refusal(checked.report, strict):
        answer = checked.report.abridged(MAX_PROBLEMS_IN_ANSWER)
        raise InvalidError(reason, report=answer.model_dump(mode="json"))
    return checked, _pack(report, used_files(folder), file)


def check_stored(report: Report, folder: Path, file: IO[bytes]) -> Checked:
    unpack_stored(file, folder)
    return _check(report, folder)


def drop_hidden_files(report: Report, folder: Path, file: IO[bytes]) -> bool:
    """Returns whether `file` was changed. Every other file stays, since the hash covers it."""
    with zipfile.ZipFile(file) as archive:
        paths = [name.replace("\\", "/").split("/") for name in archive.namelist()]
    if not any(is_hidden(part) for path in paths for part in path if part != "."):
        return False
    unpack_stored(file, folder)
    _pack(report, files_under(folder), file)
    return True


def unpack_stored(file: IO[bytes], folder: Path) -> None:
    # It passed the limits when it was uploaded, whatever they are now.
    unpack(file, folder, max_bytes=sys.maxsize, max_entries=sys.maxsize)


def _throttled(report: Report) -> Report:
    """The parent only needs signs of life."""
    due = 0.0

    def sometimes(message: object) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 1
            report(message)

    return sometimes


def _check(report: Report, folder: Path) -> Checked:
    checked = check_dataset(folder, _throttled(report))
    return checked._replace(report=checked.report.abridged(MAX_STORED_PROBLEMS))


def _refusal(report: DatasetReport, strict: bool) -> str | None:
    if reason := report.refusal():
        return reason
    if strict and report.problems:
        count = report.errors + report.warnings
        return f"{report.problems[0]} (strict allows no problem, and there are {count})"
    return None


def _pack(report: Report, files: Iterable[Path], target: IO[bytes]) -> Packed:
    """With no dates, compression or wrapping folder, so that the same files give the same bytes."""
    files = sorted(files)
    wrapper = os.path.commonpath([file.parent for file in files])
    listing, size_bytes, report = hashlib.sha256(), 0, _throttled(report)
    target.seek(0)
    target.truncate()
    with zipfile.ZipFile(target, "w") as archive:
        for file in files:
            entry, digest = zipfile.ZipInfo(str(file.relative_to(wrapper))), hashlib.sha256()
            entry.file_size = file.stat().st_size
            with file.open("rb") as source, archive.open(entry, "w") as copy:
                while chunk := source.read(_CHUNK_BYTES):
                    digest.update(chunk)
                    copy.write(chunk)
            file.unlink()  # so that the disk never holds the data twice more
            listing.update(f"{digest.hexdigest()}  {entry.filename}\n".encode())
            size_bytes += entry.file_size
            report(size_bytes)
    return Packed(listing.hexdigest(), size_bytes)
