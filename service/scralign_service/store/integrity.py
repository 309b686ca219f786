"""Tells a whole file, database or backup from one that is cut short or damaged."""

import hashlib
import zipfile
import zlib
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

import sqlalchemy as sa

from scralign._media.folders import is_hidden
from scralign_service.errors import StartupError
from scralign_service.store.outages import describe_outage
from scralign_service.store.storage import CHUNK_BYTES, Kind, sync


def manifest_file(folder: Path) -> Path:
    """In the format of `sha256sum`. A data folder has none, nor has a backup by 0.2.0."""
    return folder / "backup.sha256"


def write_manifest(folder: Path) -> None:
    lines = [f"{_file_sha256(folder / name)}  {name}\n" for name in _contents(folder)]
    manifest_file(folder).touch(0o600)
    manifest_file(folder).write_text("".join(lines))
    sync(manifest_file(folder))


def check_manifest(folder: Path) -> None:
    if not manifest_file(folder).exists():
        return
    lines = manifest_file(folder).read_text(errors="replace").splitlines()
    listed = {name: sha256 for sha256, _, name in (line.partition("  ") for line in lines)}
    present = set(_contents(folder))
    for name in sorted(present | listed.keys()):
        if name not in listed:
            raise StartupError(f"{manifest_file(folder)}: is damaged, as it does not list {name}")
        if name not in present or _file_sha256(folder / name) != listed[name]:
            raise StartupError(f"{folder / name}: is missing or damaged")


def is_intact(kind: Kind, key: str, file: IO[bytes]) -> bool:
    if kind == "datasets":
        return _is_intact_zip(file)
    # A training checks the checkpoint that it resumes from.
    return kind not in ("models", "pictures") or _sha256(file) == key


def sqlite_damage(engine: sa.Engine) -> str | None:
    try:
        with engine.connect() as connection:
            verdict = str(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar())
    except sa.exc.DatabaseError as error:
        if describe_outage(error):
            raise
        return str(error.orig)
    return None if verdict == "ok" else " ".join(verdict.split())


def _is_intact_zip(file: IO[bytes]) -> bool:
    """A data set's key is no hash of its zip, but each entry has a CRC, which reading checks."""
    try:
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                # An upload's check skipped these, so they may be encrypted or endless.
                parts = entry.filename.replace("\\", "/").split("/")
                if parts[-1] and not any(is_hidden(part) for part in parts if part != "."):
                    with archive.open(entry) as content:
                        while content.read(CHUNK_BYTES):
                            pass
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        return False
    return True


def _contents(folder: Path) -> list[str]:
    """Without what a file manager or a reader of the database adds."""
    files = [folder / "admin-token", folder / "service.sqlite", *folder.glob("files/*/**/*")]
    kept = (file for file in files if file.is_file() and not is_hidden(file.name))
    return sorted(file.relative_to(folder).as_posix() for file in kept)


def _file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return _sha256(file)


def _sha256(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
