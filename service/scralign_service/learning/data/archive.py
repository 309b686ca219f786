"""Unpacks a zip file that nobody has vouched for."""

import os
import shutil
import stat
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, cast

from scralign._media.folders import is_hidden
from scralign_service.learning.errors import DataError

MAX_FOLDER_DEPTH = 16
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 512
# Images and annotations shrink a few times, a bomb a thousand. Small archives are harmless.
MAX_EXPANSION = 100
MAX_EXPANSION_APPLIES_FROM_BYTES = 64 * 2**20

_TAIL_BYTES = 2**17  # more than zipfile reads in its search for the directory
_ENTRY_SIGNATURE, _MAX_ENTRY_BYTES = b"PK\x01\x02", 2 * MAX_PATH_BYTES
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


class ArchiveTooLargeError(DataError):
    """The archive is past a limit on its size or its number of entries."""


def unpack(file: IO[bytes], folder: Path, *, max_bytes: int, max_entries: int) -> None:
    """Write the archive's files into `folder`, without any folders that wrap them all."""
    packed_bytes = file.seek(0, os.SEEK_END)
    try:
        archive = _open(file, max_entries)
    except (*_ZIP_ERRORS, OSError) as error:
        raise DataError(f"file: is not a zip archive, or is cut short ({error})") from error
    with archive:
        entries = _checked_entries(archive, max_entries)
        _check_size(sum(entry.file_size for entry in entries.values()), packed_bytes, max_bytes)
        wrapper = os.path.commonpath([path.parent for path in entries])
        for path, entry in sorted(entries.items()):
            _extract(archive, entry, folder / _as_named(path.relative_to(wrapper), entry))


def _open(file: IO[bytes], max_entries: int) -> zipfile.ZipFile:
    """Parsing a million entries takes seconds, so they are counted as the directory is read."""

    def read(size: int = -1) -> bytes:
        if size > _TAIL_BYTES + max_entries * _MAX_ENTRY_BYTES:
            raise ArchiveTooLargeError(
                f"file: has too long a list of entries; the limit is {max_entries:,}"
            )
        content = file.read(size)
        if size > _TAIL_BYTES:
            _check_count(content.count(_ENTRY_SIGNATURE), max_entries)
        return content

    counting = SimpleNamespace(read=read, seek=file.seek, tell=file.tell, seekable=file.seekable)
    archive = zipfile.ZipFile(cast(IO[bytes], counting))
    counting.read = file.read
    return archive


def _check_count(count: int, max_entries: int) -> None:
    if count > max_entries:
        raise ArchiveTooLargeError(f"file: has {count:,} entries; the limit is {max_entries:,}")


def _checked_entries(
    archive: zipfile.ZipFile, max_entries: int
) -> dict[PurePosixPath, zipfile.ZipInfo]:
    _check_count(len(archive.infolist()), max_entries)
    entries: dict[PurePosixPath, zipfile.ZipInfo] = {}
    for entry in archive.infolist():
        # Windows PowerShell writes backslashes, against the zip specification.
        name = entry.filename.replace("\\", "/")
        path = PurePosixPath(name)
        if name.endswith("/") or any(part != ".." and is_hidden(part) for part in path.parts):
            continue
        if objection := "occurs twice" if path in entries else _objection(entry, path):
            raise DataError(f"{entry.filename[:MAX_PATH_BYTES]!r}: {objection}")
        entries[path] = entry
    if not entries:
        raise DataError("file: the archive holds no files")
    return entries


def _objection(entry: zipfile.ZipInfo, path: PurePosixPath) -> str | None:
    if not path.parts or path.is_absolute() or ".." in path.parts:
        return "points outside the archive's folder"
    if len(path.parts) > MAX_FOLDER_DEPTH + 1:
        return f"is more than {MAX_FOLDER_DEPTH} folders deep"
    longest_name = max(len(part.encode()) for part in path.parts)
    if longest_name > MAX_NAME_BYTES or len(str(path).encode()) > MAX_PATH_BYTES:
        return f"has a name over {MAX_NAME_BYTES} bytes or a path over {MAX_PATH_BYTES}"
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
        return "is a link or a special file; only plain files are accepted"
    if entry.flag_bits & _ENCRYPTED_FLAG:
        return "is encrypted"
    # zipfile stops these two at the declared size, but inflates bzip2 and LZMA without bound.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "uses a compression other than deflate"
    if entry.header_offset < 0:
        return "is damaged (it starts before the archive does)"
    return None


def _check_size(size_bytes: int, packed_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise ArchiveTooLargeError(
            f"file: unpacks to {size_bytes:,} bytes; the limit is {max_bytes:,}"
        )
    if size_bytes > max(MAX_EXPANSION * packed_bytes, MAX_EXPANSION_APPLIES_FROM_BYTES):
        raise ArchiveTooLargeError(f"file: unpacks to more than {MAX_EXPANSION} times its size")


def _as_named(path: PurePosixPath, entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without the flag that says so, which means code page 437."""
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return str(path).encode("cp437").decode()
    return str(path)


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)
    except (FileExistsError, NotADirectoryError) as error:
        raise DataError(f"{entry.filename!r}: clashes with another entry's path") from error
    except _ZIP_ERRORS as error:
        raise DataError(f"{entry.filename!r}: is damaged ({error})") from error
