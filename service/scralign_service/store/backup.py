"""Backup and restore. A backup is a data folder, whichever layout it came from or goes to."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from obstore.store import LocalStore

import scralign_service.app  # noqa: F401  (defines every table)
from scralign_service.auth.admin_token import admin_token_file
from scralign_service.datasets.tables import LIVE, Snapshot
from scralign_service.errors import StartupError
from scralign_service.models.tables import Version
from scralign_service.settings import Settings
from scralign_service.store.backend import Backend, connect_backend
from scralign_service.store.database import Table, lock, sqlite_file
from scralign_service.store.integrity import (
    check_manifest,
    is_intact,
    sqlite_damage,
    write_manifest,
)
from scralign_service.store.migrating import database_name, migrate, require_current
from scralign_service.store.pairing import RESTORING, Pairing, pair
from scralign_service.store.scratch import claim_data_folder, process_folder
from scralign_service.store.storage import Kind, Storage, sync

ROWS_AT_ONCE = 500
DRAFT_PREFIX = "unfinished-scralign-backup-"

File = tuple[Kind, str]


def back_up(settings: Settings, folder: Path) -> None:
    """The service may be running. The folder appears only once it is complete."""
    with _naming_failures(folder):
        if folder.exists() and any(folder.iterdir()):
            raise StartupError(f"{folder}: is not empty; give each backup a new folder")
        if not settings.database_url and not sqlite_file(settings.data_dir).exists():
            raise StartupError(f"{settings.data_dir}: is not a service's data folder")
        folder = folder.resolve()
        with process_folder(folder.parent, DRAFT_PREFIX) as parent:
            draft = _folder_settings(parent / "backup")
            with connect_backend(settings) as source, connect_backend(draft) as target:
                _require_sound(source.engine, database_name(source.engine))
                require_current(source.engine)
                migrate(target.engine)
                _copy_running_service(source, target)
            _copy_admin_token(settings, draft)
            write_manifest(draft.data_dir)
            sync(draft.data_dir)
            draft.data_dir.replace(folder)
        sync(folder.parent)


def restore(folder: Path, settings: Settings) -> None:
    """Into an empty database. The backup is only read, and may be from an earlier release.

    One transaction makes it whole. Until then no service starts there, and it can be run again.
    """
    if not sqlite_file(folder).exists():
        raise StartupError(f"{folder}: is not a backup, as it has no service.sqlite")
    with _naming_failures(folder), claim_data_folder(settings), connect_backend(settings) as target:
        with _locked_while_empty(target):
            stored_ids = target.storage.keys("pairing")
            if stored_ids and RESTORING not in stored_ids:
                raise StartupError("a service has used this file store; restore to an empty one")
            target.storage.put("pairing", RESTORING, b"")
        check_manifest(folder)
        with _migrated_copy(folder, target) as source:
            files = Storage(LocalStore(folder / "files"))
            for kind, key in _copy_files(files, target, _needed_files(source, files)):
                raise StartupError(f"{folder}/files/{kind}/{key}: is missing or damaged")
            _copy_admin_token(_folder_settings(folder), settings)
            migrate(target.engine)
            with _locked_while_empty(target) as writer:
                _copy_tables(source.engine, writer)
        pair(target.sessions, target.storage)


@contextmanager
def _naming_failures(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StartupError(f"{error.filename or folder}: {error.strerror or error}") from error
    except sa.exc.DatabaseError as error:
        raise StartupError(f"the database failed: {error.orig}") from error


def _copy_running_service(source: Backend, target: Backend) -> None:
    """A file may be deleted just after the rows were read. They are then read again."""
    copied: set[File] = set()
    failed: set[File] = set()
    while True:
        with target.engine.begin() as writer:
            _copy_tables(source.engine, writer)
        needed = _needed_files(target, source.storage)
        failed_before, failed = failed, set(_copy_files(source.storage, target, needed - copied))
        for kind, key in sorted(failed & failed_before):
            raise StartupError(f"the service's file {kind}/{key} is missing or damaged")
        copied |= needed - failed
        if not failed:
            break
    for kind, key in copied - needed:
        target.storage.delete(kind, key)
    with target.sessions() as session:
        for pairing_id in session.scalars(sa.select(Pairing.id)):
            target.storage.put("pairing", pairing_id, pairing_id.encode())


@contextmanager
def _migrated_copy(folder: Path, target: Backend) -> Iterator[Backend]:
    with target.scratch_folder() as copy, connect_backend(_folder_settings(copy)) as source:
        for file in folder.glob("service.sqlite*"):
            shutil.copyfile(file, copy / file.name)
        _require_sound(source.engine, str(sqlite_file(folder)))
        if not (folder / "files").is_dir():
            raise StartupError(f"{folder / 'files'}: is missing")
        migrate(source.engine)
        with source.sessions.begin() as session:
            # `pair` writes the file, once the rows are in. The first release had no pairing.
            pairing = session.scalar(sa.select(Pairing)) or Pairing()
            pairing.has_file = False
            session.add(pairing)
        yield source


def _folder_settings(folder: Path) -> Settings:
    """The defaults, whatever the environment says."""
    return Settings.model_construct(data_dir=folder)


def _require_sound(engine: sa.Engine, name: str) -> None:
    if engine.name == "sqlite" and (damage := sqlite_damage(engine)):
        raise StartupError(f"{name}: is damaged ({damage})")
    with engine.connect() as connection:
        if not _has_rows(connection):
            raise StartupError(f"{name}: is empty, so it is cut short or no service has used it")


@contextmanager
def _locked_while_empty(backend: Backend) -> Iterator[sa.Connection]:
    with backend.engine.begin() as connection:
        lock(connection, "pairing")
        if _has_rows(connection):
            raise StartupError(
                "a service has used this database, and a restore overwrites nothing; "
                "restore to a new data folder or an empty database"
            )
        yield connection


def _has_rows(connection: sa.Connection) -> bool:
    """Of any release, so that nothing is migrated only to be refused."""
    names = Table.metadata.tables.keys() & sa.inspect(connection).get_table_names()
    return any(
        connection.scalar(sa.select(sa.exists().select_from(sa.table(name)))) for name in names
    )


def _copy_admin_token(source: Settings, target: Settings) -> None:
    if admin_token_file(source).exists():
        admin_token_file(target).touch(0o600)
        shutil.copyfile(admin_token_file(source), admin_token_file(target))
        sync(admin_token_file(target))


def _needed_files(database: Backend, storage: Storage) -> set[File]:
    """Those that the rows name, and the checkpoints."""
    live = Version.deleted_at.is_(None)
    queries: dict[Kind, sa.Select[str | None]] = {
        "datasets": sa.select(Snapshot.sha256).where(LIVE),
        "models": sa.select(Version.sha256).where(live),
        "pictures": sa.select(Version.worst_fits_sha256).where(live),
    }
    with database.sessions() as session:
        named = {(kind, key) for kind in queries for key in session.scalars(queries[kind]) if key}
    return named | {("checkpoints", key) for key in storage.keys("checkpoints")}


def _copy_files(source: Storage, target: Backend, files: set[File]) -> Iterator[File]:
    """Yields those that are missing or damaged."""
    for kind, key in sorted(files):
        with tempfile.TemporaryFile(dir=target.scratch) as file:
            try:
                source.copy_to(kind, key, file)
            except FileNotFoundError:
                if kind != "checkpoints":  # which go when their job ends
                    yield kind, key
                continue
            file.seek(0)
            if is_intact(kind, key, file):
                file.seek(0)
                target.storage.put(kind, key, file)
            else:
                yield kind, key


def _copy_tables(source: sa.Engine, writer: sa.Connection) -> None:
    """Replaces the writer's rows with one snapshot of the source's."""
    for table in reversed(Table.metadata.sorted_tables):
        writer.execute(sa.delete(table))
    with source.connect() as reader:
        if source.name == "sqlite":
            reader.exec_driver_sql("BEGIN")
        else:
            reader.execution_options(isolation_level="REPEATABLE READ")
        for table in Table.metadata.sorted_tables:
            insert = sa.insert(sa.table(table.name, *map(_column_to_write, table.columns)))
            rows = reader.execute(sa.select(table).execution_options(yield_per=ROWS_AT_ONCE))
            for batch in rows.mappings().partitions():
                writer.execute(insert, [dict(row) for row in batch])
            column = table.autoincrement_column
            if writer.dialect.name == "postgresql" and column is not None:
                counter = sa.func.pg_get_serial_sequence(table.name, column.name)
                writer.execute(sa.select(sa.func.setval(counter, sa.func.max(column))))


def _column_to_write(column: sa.Column[Any]) -> sa.ColumnClause[Any]:
    """By default a None would be written as JSON's null, which SQL takes for a value."""
    is_json = isinstance(column.type, sa.JSON)
    return sa.column(column.name, sa.JSON(bool(column.nullable)) if is_json else column.type)
