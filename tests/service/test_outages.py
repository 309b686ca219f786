"""The service says what is wrong, and recovers without a restart."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.support.server_fixtures import SMALL_MODEL, refusal, wait_until
from tests.support.stores import S3, PostgreSQL, running

MODEL = "/v1/models/face"


def upload(api, model=MODEL):
    return api.post(f"{model}/versions", content=SMALL_MODEL.read_bytes())


def assert_recovered(api):
    wait_until(lambda: api.get("/readyz").status_code == 200)
    assert api.put(f"{MODEL}/channels/beta", json={"version": 1}).status_code == 200
    assert upload(api, "/v1/models/later").json()["version"] == 1
    assert api.get(f"{MODEL}/versions/1/file").content == SMALL_MODEL.read_bytes()


def test_a_missing_sqlite_file(start_server):
    server = start_server(run_worker=False)
    api = server.http()
    upload(api)
    file = server.data_dir / "service.sqlite"
    moved = file.rename(file.with_name("moved"))
    for answer in (api.get("/readyz"), api.put(f"{MODEL}/channels/beta", json={"version": 1})):
        assert "database is unavailable" in refusal(answer, 503)
    moved.rename(file)
    assert_recovered(api)


def test_an_absent_postgresql_and_then_an_absent_s3(start_server):
    with running(PostgreSQL) as postgresql, running(S3) as s3:
        server = start_server(database_url=postgresql.new_database(), **s3.settings())
        api = server.http()
        upload(api)
        device = server.http(
            api.post("/v1/tokens", json={"name": "a", "all_models": True}).json()["token"]
        )

        postgresql.stop()
        for answer in (api.get("/readyz"), upload(api), device.get(f"{MODEL}/channels/stable")):
            assert "database is unavailable" in refusal(answer, 503)
            assert answer.headers["Retry-After"]
        assert [api.get(path).status_code for path in ("/healthz", "/metrics")] == [200, 200]
        postgresql.start()
        wait_until(lambda: device.get(f"{MODEL}/channels/stable").status_code == 200)

        s3.stop()
        for answer in (
            api.get("/readyz"),
            upload(api, "/v1/models/later"),
            device.get(f"{MODEL}/versions/1/file"),
        ):
            assert "file store is unavailable" in refusal(answer, 503)
        assert device.get(f"{MODEL}/channels/stable").status_code == 200
        s3.start()
        assert_recovered(api)
        assert server.stop() == 0
    assert "Traceback" not in server.log.read_text()


def test_a_kill_loses_no_acknowledged_upload_or_promotion(start_server):
    server, acknowledged, rng = start_server(run_worker=False), [], random.Random(0)

    def write(prefix):
        with server.http() as api, suppress(httpx.TransportError):
            for index in range(10**6):
                model = f"/v1/models/{prefix}-{index}"
                upload(api, model).raise_for_status()
                api.put(f"{model}/channels/beta", json={"version": 1}).raise_for_status()
                acknowledged.append(f"{prefix}-{index}")

    for kill in range(2):
        with ThreadPoolExecutor(3) as pool:
            writers = [pool.submit(write, f"{writer}{kill}") for writer in "abc"]
            enough = len(acknowledged) + 5
            wait_until(lambda enough=enough: len(acknowledged) > enough)
            time.sleep(rng.uniform(0, 0.1))
            server.stop(signal.SIGKILL)
        assert [writer.result() for writer in writers] == [None] * 3
        server.start()
    api = server.http()
    models = {model["name"]: model for model in api.get("/v1/models").json()["models"]}
    assert all(models[name]["channels"] == {"beta": 1, "stable": 1} for name in acknowledged)
    for name, model in models.items():
        assert model["latest"] == 1
        assert api.get(f"/v1/models/{name}/versions/1/file").content == SMALL_MODEL.read_bytes()
