"""Opening the database and the file store, without a server."""

import io
import multiprocessing
import sqlite3
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, select, text

import scralign_service.app  # noqa: F401  (defines every table)
from scralign_service.errors import StartupError
from scralign_service.models.purging import keep_files
from scralign_service.settings import Settings, load_settings
from scralign_service.store.backend import open_backend
from scralign_service.store.backup import back_up
from scralign_service.store.database import Table
from scralign_service.store.orphans import remove_orphans
from scralign_service.store.pairing import Pairing
from scralign_service.store.sqlite import MAX_WAL_BYTES
from scralign_service.store.storage import open_storage
from tests.support.job_control import answer, files_of, submit, upload, zipped
from tests.support.server_fixtures import SMALL_MODEL, Server, telemetry_batch
from tests.support.stores import DATABASE_PASSWORD, S3_KEYS, PgBouncer, running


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


def test_files_that_no_row_names_go_after_their_grace(settings):
    with open_backend(settings) as backend:
        storage, kinds = backend.storage, ("datasets", "models", "pictures")
        for kind in kinds:
            storage.put(kind, "orphan", b"")
        storage.put("models", "returning", b"")
        (dead := backend.scratch.with_name("dead")).mkdir()
        remove_orphans(backend)
        remove_orphans(backend)
        assert all(storage.exists(kind, "orphan") for kind in kinds)
        assert not dead.exists()

        with backend.sessions.begin() as session:
            session.execute(text("UPDATE orphaned_files SET noted_at = '2020-01-01 00:00:00'"))
        keep_files(backend, "returning", None)
        remove_orphans(backend)
        assert [storage.keys(kind) for kind in kinds] == [[], ["returning"], []]


def test_files_that_rows_name_are_no_orphans(start_server, drawn_folder):
    server = start_server(run_worker=False)
    name, api = server.publish(b"kept", b"deleted just now"), server.http()
    api.delete(f"/v1/models/{name}/versions/2").raise_for_status()
    face = {name: data for name, data in files_of(drawn_folder).items() if "00000" in name}
    submit(api, answer(upload(api, zipped(face))))
    storage, kinds = server.backend.storage, ("datasets", "models", "pictures")
    storage.put("models", "a job's", b"")
    before = [storage.keys(kind) for kind in kinds]
    with server.backend.sessions.begin() as session:
        session.execute(text("UPDATE jobs SET state = 'running', started_at = '2020-01-01'"))
    remove_orphans(server.backend, grace=timedelta())
    assert [storage.keys(kind) for kind in kinds] == before

    with server.backend.sessions.begin() as session:
        session.execute(text("UPDATE jobs SET state = 'failed'"))
    remove_orphans(server.backend, grace=timedelta())
    assert [len(storage.keys(kind)) for kind in kinds] == [1, 2, 1]


def test_stored_files_are_private_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "files/datasets").mkdir(parents=True)
    for name in ("files/datasets/old", "admin-token", "notes.txt"):
        (tmp_path / name).touch()
        (tmp_path / name).chmod(0o644)
    with open_backend(Settings(data_dir=tmp_path)) as backend:
        backend.storage.put("checkpoints", "job/new", b"")
        back_up(backend.settings, tmp_path / "backup")
        open_to_others = [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077]
    assert open_to_others == [tmp_path / "notes.txt"]
    assert tmp_path.stat().st_mode & 0o777 == 0o755


def test_no_commit_can_overlap_a_checkpoint_and_the_wal_stays_short(tmp_path):
    could_write, sizes = [], []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(tmp_path / "service.sqlite", timeout=0)) as other:
                try:
                    could_write.append(bool(other.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    could_write.append(False)

    with open_backend(Settings(data_dir=tmp_path)) as backend:
        event.listen(backend.engine, "checkout", lambda c, *_: c.set_trace_callback(try_to_write))
        for _ in range(20):
            with backend.engine.begin() as connection:
                assert connection.scalar(text("PRAGMA wal_autocheckpoint")) == 0
                connection.execute(text("CREATE TABLE IF NOT EXISTS blobs (content)"))
                connection.execute(text("INSERT INTO blobs VALUES (zeroblob(1000000))"))
            sizes.append((tmp_path / "service.sqlite-wal").stat().st_size)
    assert could_write == [False] * 4
    assert max(sizes) < MAX_WAL_BYTES + 1_100_000


def test_a_service_works_through_pgbouncer_in_transaction_mode(postgresql, tmp_path, request):
    with running(PgBouncer, postgresql) as pooler:
        url = pooler.new_database()
        server = Server(tmp_path, database_url=url)
        request.addfinalizer(server.close)
        api = server.http()
        api.post("/v1/models/face/versions", content=SMALL_MODEL.read_bytes()).raise_for_status()

        def requests(number):
            return {
                api.put(f"/v1/models/face/channels/c{number}", json={"version": 1}).status_code,
                api.get("/v1/models/face/channels/stable").status_code,
                api.post("/v1/telemetry", json=telemetry_batch("face", [1000])).status_code,
            }

        with ThreadPoolExecutor(8) as pool:
            assert set().union(*pool.map(requests, range(40))) == {200}
        assert api.get("/v1/telemetry/summary").json()["groups"][0]["frames"] == 40
        back_up(server.backend.settings, tmp_path / "backup")

        # Our transactions have the limit, and the pooler's other clients do not inherit it.
        show = "SHOW idle_in_transaction_session_timeout"
        with server.backend.sessions() as session:
            assert session.scalar(text(show)) == "30s"
        with psycopg.connect(url) as other:
            assert other.execute(show).fetchone() == ("0",)


def test_one_object_is_deleted_without_the_bulk_call():
    seen = []

    class Store(BaseHTTPRequestHandler):
        def do_DELETE(self):  # any other method gets 501
            seen.append(self.path)
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Store) as store:
        threading.Thread(target=store.handle_request, daemon=True).start()
        settings = Settings(
            storage_url="s3://bucket/prefix",
            s3_endpoint=f"http://127.0.0.1:{store.server_port}",
            **{f"s3_{name}": value for name, value in S3_KEYS.items()},
        )
        with open_storage(settings) as storage:
            storage.delete("models", "key")
    assert seen == ["/bucket/prefix/models/key"]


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
