"""Backup and restore. A backup is a data folder, whichever layout it came from or goes to."""

import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import Any, get_args

import sqlalchemy as sa
from obstore.store import LocalStore

import scralign_service.app  # noqa: F401  (defines every table)
from scralign_service.auth.admin_token import admin_token_file
from scralign_service.datasets.tables import Snapshot
from scralign_service.errors import StartupError
from scralign_service.models.tables import Version
from scralign_service.settings import Settings
from scralign_service.store.backend import Backend, connect_backend
from scralign_service.store.database import Table, sqlite_file
from scralign_service.store.migrating import migrate, require_current
from scralign_service.store.pairing import Pairing
from scralign_service.store.scratch import claim_data_folder
from scralign_service.store.storage import Kind, Storage, sync

ROWS_AT_ONCE = 500


def back_up(settings: Settings, folder: Path) -> None:
    """The service may be running. The folder appears only once it is complete."""
    if folder.exists() and any(folder.iterdir()):
        raise StartupError(f"{folder}: is not empty; give each backup a new folder")
    if not settings.database_url and not sqlite_file(settings.data_dir).exists():
        raise StartupError(f"{settings.data_dir}: is not a service's data folder")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (
        connect_backend(settings) as source,
        tempfile.TemporaryDirectory(".partial", folder.name, folder.parent) as parent,
    ):
        require_current(source.engine)
        draft = Path(parent, "backup")
        with connect_backend(_folder_settings(draft)) as target:
            migrate(target.engine)
            # Files come and go meanwhile, so those on both sides of the snapshot are copied.
            _copy_files(source.storage, target)
            _copy_tables(source.engine, target.engine)
            _copy_files(source.storage, target)
            _check_files(target.engine, target.storage)
        _copy_admin_token(settings, target.settings)
        sync(draft)
        draft.replace(folder)
    sync(folder.parent)


def restore(folder: Path, settings: Settings) -> None:
    """Into an empty database. The backup is only read, and may be from an earlier release."""
    if not sqlite_file(folder).exists():
        raise StartupError(f"{folder}: is not a backup, as it has no service.sqlite")
    with claim_data_folder(settings), connect_backend(settings) as target:
        migrate(target.engine)
        _require_empty(target)
        with target.scratch_folder() as copy, connect_backend(_folder_settings(copy)) as source:
            for file in folder.glob("service.sqlite*"):
                shutil.copyfile(file, copy / file.name)
            migrate(source.engine)
            files = Storage(LocalStore(folder / "files"))
            _check_files(source.engine, files)
            if set(target.storage.keys("pairing")) - set(files.keys("pairing")):
                raise StartupError("the file store is another service's; restore to an empty one")
            _copy_files(files, target)
            _copy_admin_token(_folder_settings(folder), settings)
            _copy_tables(source.engine, target.engine)


def _folder_settings(folder: Path) -> Settings:
    """The defaults, whatever the environment says."""
    return Settings.model_construct(data_dir=folder)


def _require_empty(backend: Backend) -> None:
    with backend.sessions() as session:
        if any(
            session.scalar(sa.select(sa.exists(table))) for table in (Pairing, Snapshot, Version)
        ):
            raise StartupError(
                "a service has used this database, and a restore overwrites nothing; "
                "restore to a new data folder or an empty database"
            )


def _copy_admin_token(source: Settings, target: Settings) -> None:
    if admin_token_file(source).exists():
        shutil.copy(admin_token_file(source), admin_token_file(target))
        sync(admin_token_file(target))


def _copy_files(source: Storage, target: Backend) -> None:
    for kind in get_args(Kind):
        for key in sorted(set(source.keys(kind)) - set(target.storage.keys(kind))):
            with tempfile.TemporaryFile(dir=target.scratch) as file:
                try:
                    source.copy_to(kind, key, file)
                except FileNotFoundError:
                    continue  # deleted since the listing
                file.seek(0)
                target.storage.put(kind, key, file)


def _check_files(engine: sa.Engine, storage: Storage) -> None:
    with engine.connect() as connection:
        versions = sa.select(Version.sha256).where(Version.deleted_at.is_(None))
        datasets = sa.select(Snapshot.sha256).where(Snapshot.deleted_at.is_(None))
        for sha256 in connection.scalars(versions):
            content = storage.read("models", sha256) if storage.exists("models", sha256) else b""
            if hashlib.sha256(content).hexdigest() != sha256:
                raise StartupError(f"the file models/{sha256} is missing or damaged")
        for sha256 in connection.scalars(datasets):
            if not storage.exists("datasets", sha256):
                raise StartupError(f"the file datasets/{sha256} is missing")


def _copy_tables(source: sa.Engine, target: sa.Engine) -> None:
    """Reads one snapshot, and writes one transaction."""
    with source.connect() as reader, target.begin() as writer:
        if source.name == "sqlite":
            reader.exec_driver_sql("BEGIN")
        else:
            reader.execution_options(isolation_level="REPEATABLE READ")
        for table in Table.metadata.sorted_tables:
            insert = sa.insert(sa.table(table.name, *map(_column_to_write, table.columns)))
            rows = reader.execute(sa.select(table).execution_options(yield_per=ROWS_AT_ONCE))
            for batch in rows.mappings().partitions():
                writer.execute(insert, [dict(row) for row in batch])
            if target.name == "postgresql" and (column := table.autoincrement_column) is not None:
                counter = sa.func.pg_get_serial_sequence(table.name, column.name)
                writer.execute(sa.select(sa.func.setval(counter, sa.func.max(column))))


def _column_to_write(column: sa.Column[Any]) -> sa.ColumnClause[Any]:
    """By default a None would be written as JSON's null, which SQL takes for a value."""
    is_json = isinstance(column.type, sa.JSON)
    return sa.column(column.name, sa.JSON(bool(column.nullable)) if is_json else column.type)
