"""Opening the database and the file store, without a server."""

import io
import multiprocessing
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

import scralign_service.app  # noqa: F401  (defines every table)
from scralign_service.errors import StartupError
from scralign_service.settings import Settings, load_settings
from scralign_service.store.backend import open_backend
from scralign_service.store.database import Table
from scralign_service.store.pairing import Pairing
from tests.support.stores import DATABASE_PASSWORD


@pytest.fixture(params=["single", "cluster"])
def settings(request, tmp_path):
    stores = request.getfixturevalue("cluster_settings")() if request.param == "cluster" else {}
    return Settings(data_dir=tmp_path / "odd ?%# name", **stores)


def opened(settings, barrier=None):
    if barrier:
        barrier.wait()
    with open_backend(settings) as backend, backend.sessions() as session:
        return session.scalars(select(Pairing.id)).one()


def test_migrations_build_the_tables_that_the_code_expects(settings):
    with open_backend(settings) as backend, backend.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_processes_that_start_together_migrate_once(settings):
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(2, context) as pool:
        assert len(set(pool.map(opened, [settings] * 2, [manager.Barrier(2)] * 2))) == 1


def test_files_are_stored_listed_and_deleted(settings):
    large = bytes(range(256)) * 50_000
    with open_backend(settings) as backend:
        storage = backend.storage
        storage.put("checkpoints", "a/1", b"old")
        storage.put("checkpoints", "a/1", io.BytesIO(large))
        storage.put("checkpoints", "ab/1", b"")
        assert storage.read("checkpoints", "a/1") == large
        assert storage.keys("checkpoints", "a") == ["a/1"]
        for _ in range(2):
            storage.delete("checkpoints", "a/1")
        assert storage.keys("checkpoints") == ["ab/1"]
        with pytest.raises(FileNotFoundError):
            storage.chunks("checkpoints", "a/1")


def test_a_start_clears_the_scratch_of_dead_processes_only(tmp_path):
    with open_backend(Settings(data_dir=tmp_path)) as living:
        dead = living.scratch.with_name("dead")
        dead.mkdir()
        opened(living.settings)
        assert list(dead.parent.iterdir()) == [living.scratch]


def test_refuses_a_newer_damaged_or_missing_database(tmp_path):
    settings, file = Settings(data_dir=tmp_path), tmp_path / "service.sqlite"
    opened(settings)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StartupError, match="newer scralign"):
        opened(settings)
    file.write_text("no database" * 100)
    with pytest.raises(StartupError, match="not a database"):
        opened(settings)
    file.unlink()
    with pytest.raises(StartupError, match="theirs is missing"):
        opened(settings)


def test_a_cluster_names_the_store_that_is_wrong(tmp_path, postgresql, cluster_settings):
    stores = cluster_settings()
    opened(Settings(data_dir=tmp_path, **stores))
    for change, cause in (
        ({"storage_url": None, "s3_endpoint": None}, "files are elsewhere"),
        ({"database_url": postgresql.new_database()}, "belong to another database"),
        ({"database_url": postgresql.url("absent")}, '"absent" does not exist'),
        ({"s3_secret_access_key": "wrong"}, "file store"),
        ({"storage_url": "s3://absent"}, "(?i)file store|elsewhere"),
    ):
        with pytest.raises(StartupError, match=cause) as refused:
            opened(Settings(data_dir=tmp_path, **stores | change))
        assert DATABASE_PASSWORD not in str(refused.value)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"database_url": "mysql://me:secret@host/db"}, "must start with postgresql://"),
        ({"database_url": "postgresql://me:a@secret@host/db"}, "%40"),
        ({"database_url": "postgresql://me:secret@host:port/db"}, "write it as"),
        ({"storage_url": "s3://me:secret@bucket"}, "storage_url"),
        ({"s3_secret_access_key": "secret!"}, "s3_access_key_id must be set"),
        ({"signing_key": "secret=="}, "32 bytes"),
    ],
)
def test_a_bad_setting_is_named_and_not_shown(tmp_path, setting, cause):
    with pytest.raises(StartupError, match=cause) as refused:
        opened(load_settings(data_dir=tmp_path, **setting))
    assert next(iter(setting.values())) not in str(refused.value)
