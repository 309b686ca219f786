"""Real processes are killed, frozen and starved, and each job still yields its one version."""

import hashlib
import json
import re
import signal
import sys
from contextlib import closing, suppress

import alembic.command
import alembic.config
import psutil
import pytest
import sqlalchemy as sa

from scralign_service.jobs.service import lock_job
from scralign_service.learning import Recipe, train
from scralign_service.store.database import sqlite_url
from tests.support.job_control import (
    ENDLESS,
    SLOW_SECOND_STAGE,
    checkpoints_of,
    files_of,
    frozen_job_process,
    job_processes,
    log_of,
    refreshed,
    submit,
    upload,
    upload_folder,
    versions_of,
    wait_for,
    wait_for_state,
    zipped,
)
from tests.support.model_fixtures import TWO_STAGES
from tests.support.server_fixtures import Server, refusal
from tests.support.stores import PATIENCE_SECONDS, wait_until


@pytest.fixture(scope="module")
def unbroken_sha256(drawn_faces):
    return hashlib.sha256(train(drawn_faces, Recipe(**SLOW_SECOND_STAGE)).model).hexdigest()


def start_second_stage(server, api, folder):
    job = submit(api, upload_folder(api, folder), SLOW_SECOND_STAGE)
    wait_until(lambda: checkpoints_of(server, job))
    return job


def assert_one_version(api, job, sha256):
    assert wait_for_state(api, job)["version"] == 1
    assert [version["sha256"] for version in versions_of(api, job["model"])] == [sha256]


def test_a_job_goes_on_from_its_last_stage_after_every_kind_of_stop(
    start_server, drawn_folder, unbroken_sha256
):
    # With no end to the wait for a silent worker, a restart has to recognise its own job.
    server = start_server(worker_timeout_seconds=10**6)
    with server.http() as api:
        job = start_second_stage(server, api, drawn_folder)
        for signal_number in (signal.SIGKILL, signal.SIGTERM):
            wait_until(lambda: job_processes(server))
            status = server.stop(signal_number)
            assert status == (-signal.SIGKILL if signal_number == signal.SIGKILL else 0)
            wait_until(lambda: not job_processes(server))
            assert "Traceback" not in server.log.read_text()
            server.start()
        assert_one_version(api, job, unbroken_sha256)
        log = log_of(api, job)
    assert "Attempt 2 ended: its worker was stopped" in log
    resumed = log[log.index("Resumed after stage 1") :]
    assert not [line for line in resumed if line.startswith("Stage 1")]
    wait_until(lambda: not checkpoints_of(server, job))
    assert not list((server.data_dir / "scralign-scratch").glob("*/*/*"))


@pytest.mark.parametrize("layout", ["single", "cluster"])
def test_another_worker_takes_over_and_the_revived_one_does_no_harm(
    request, layout, start_server, drawn_folder, unbroken_sha256
):
    stores = request.getfixturevalue("cluster_settings")() if layout == "cluster" else {}
    server = start_server(run_worker=False, worker_timeout_seconds=1, **stores)
    worker = psutil.Process(server.start_worker().pid)
    with server.http() as api:
        job = start_second_stage(server, api, drawn_folder)
        # Frozen in mid-write, it would keep SQLite's one lock from everyone.
        with server.backend.sessions.begin() as session:
            lock_job(session, job["id"])
            worker.suspend()
            wait_until(lambda: worker.status() == psutil.STATUS_STOPPED)
        successor = server.start_worker()
        assert_one_version(api, job, unbroken_sha256)
        finished, log = refreshed(api, job), log_of(api, job)
        assert any(line.endswith("stopped answering") for line in log)
        assert "Resumed after stage 1" in log

        successor.terminate()
        assert successor.wait(PATIENCE_SECONDS) == 0
        worker.resume()
        wait_until(
            lambda: "attempt was abandoned" in server.log.with_name("worker.log").read_text()
        )
        assert (refreshed(api, job), log_of(api, job)) == (finished, log)
        assert_one_version(api, job, unbroken_sha256)
    wait_until(lambda: not checkpoints_of(server, job))


def test_a_job_whose_process_keeps_dying_fails_with_the_reason(server, api, drawn_folder):
    job = submit(api, upload_folder(api, drawn_folder), ENDLESS)

    def kill_its_process(now):
        for process in job_processes(server):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return now["state"] == "failed"

    job = wait_for(api, job, kill_its_process)
    assert job["attempt"] == 3
    assert "killed, most likely for lack of memory" in job["error"]


def test_a_job_that_stops_making_progress_is_restarted_and_then_failed(start_server, drawn_folder):
    server = start_server(job_stall_seconds=0.5)

    def freeze_its_process(now):
        for process in job_processes(server):
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        return now["state"] == "failed"

    with server.http() as api:
        job = submit(api, upload_folder(api, drawn_folder), ENDLESS)
        job = wait_for(api, job, freeze_its_process)
        assert "Attempt 1 ended: it made no progress for 0.5 seconds" in log_of(api, job)
    assert job["attempt"] == 3
    assert job["error"].endswith("it made no progress for 2 seconds")
    wait_until(lambda: not job_processes(server))


@pytest.mark.skipif(sys.platform != "linux", reason="sets another process's limits")
def test_a_lack_of_descriptors_delays_jobs_and_fails_none(start_server, drawn_folder):
    server = start_server(run_worker=False)
    worker = psutil.Process(server.start_worker().pid)
    with server.http() as api:
        dataset = upload_folder(api, drawn_folder)
        wait_for_state(api, submit(api, dataset))
        limits = worker.rlimit(psutil.RLIMIT_NOFILE)
        worker.rlimit(psutil.RLIMIT_NOFILE, (3, limits[1]))
        job = submit(api, dataset)
        log = server.log.with_name("worker.log")
        wait_until(lambda: re.search("too many files open|is waiting", log.read_text()))
        worker.rlimit(psutil.RLIMIT_NOFILE, limits)
        wait_for_state(api, job)
    assert "Traceback" not in log.read_text()


def test_a_job_trains_on_without_the_database(
    start_server, cluster_settings, postgresql, drawn_folder, unbroken_sha256
):
    server = start_server(**cluster_settings())
    with server.http() as api:
        job = start_second_stage(server, api, drawn_folder)
        process = frozen_job_process(server)
        postgresql.stop()
        try:
            process.resume()
            wait_until(lambda: not job_processes(server))
            assert "database" in refusal(api.get(f"/v1/jobs/{job['id']}"), 503)
        finally:
            postgresql.start()
        assert_one_version(api, job, unbroken_sha256)
        assert refreshed(api, job)["attempt"] == 1
    assert "Traceback" not in server.log.read_text()


def test_a_full_disk_refuses_an_upload_and_delays_a_job(small_disk, drawn_folder, unbroken_sha256):
    server, fill = small_disk
    archive = zipped(files_of(drawn_folder))
    with server.http() as api:
        # The disk fills while the zip arrives, while it is unpacked, and while it is stored.
        for free_bytes in (0, len(archive) // 2, len(archive) * 3 // 2):
            with fill(free_bytes):
                assert "disk is full" in refusal(upload(api, archive), 507)
        assert api.get("/v1/datasets").json()["datasets"] == []

        job = submit(api, upload_folder(api, drawn_folder), SLOW_SECOND_STAGE)
        process = frozen_job_process(server)
        with fill(0):
            process.resume()
            wait_for(api, job, lambda now: "disk is full" in now["message"])
        assert_one_version(api, job, unbroken_sha256)
    assert "Traceback" not in server.log.read_text()


def write_released_folder(data_dir, drawn_folder):
    """The rows that version 0.1.0 leaves when it is killed with one job running and one queued."""
    (data_dir / "files/datasets").mkdir(parents=True)
    (data_dir / "files/datasets" / ("ab" * 32)).write_bytes(zipped(files_of(drawn_folder)))
    config = alembic.config.Config()
    config.set_main_option("script_location", "scralign_service.store:migrations")
    engine = sa.create_engine(sqlite_url(data_dir / "service.sqlite"), poolclass=sa.NullPool)
    recipe = json.dumps(TWO_STAGES | {"seed": 0, "scheme": None})
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        alembic.command.upgrade(config, "0001")
        connection.exec_driver_sql(
            "INSERT INTO snapshots VALUES (1, 'faces', ?, 1000, 100, 100, 68, NULL, ?)",
            ("ab" * 32, "2026-12-01 10:00:00.000000"),
        )
        connection.exec_driver_sql(
            "INSERT INTO jobs VALUES (?, 'face', ?, 1, NULL, NULL, ?, ?, ?, NULL, NULL, ?, NULL)",
            [
                ("b", recipe, "running", 0.4, "Stage 1 of 2", "2026-12-01 10:00:01.000000"),
                ("a", recipe, "queued", 0, "Waiting for the worker", "2026-12-01 10:00:02.000000"),
            ],
        )


def test_the_first_releases_jobs_finish_after_an_upgrade(tmp_path, drawn_folder):
    write_released_folder(tmp_path / "data", drawn_folder)
    with closing(Server(tmp_path)) as server, server.http() as api:
        assert [wait_for_state(api, {"id": id_})["version"] for id_ in "ba"] == [1, 2]
        assert api.get("/v1/datasets/faces").json()["errors"] is None
        assert api.get("/v1/datasets/faces/report").json()["faces"] == 100
        assert api.get("/v1/datasets/faces").json()["errors"] == 0
        assert api.get("/v1/datasets/faces/contact-sheet").content.startswith(b"\xff\xd8")
