"""A data folder on a small file system, which something else fills again and again."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from scralign_service.store.reserve import RESERVE_BYTES
from tests.service.test_models import with_metadata
from tests.support import server_fixtures
from tests.support.job_control import answer, files_of, upload, zipped
from tests.support.programs import absent, needs
from tests.support.server_fixtures import SMALL_MODEL, refusal, telemetry_batch


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """The path of a file system that outlasts the servers, which have their data folder on it."""
    mount = 'mount -t tmpfs -o size=256m none "$0" && echo mounted && exec cat'
    command = [needs("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            absent("the right to mount a file system")
        enter = [needs("nsenter"), f"--target={holder.pid}", "-U", "-m", "--preserve-credentials"]

        def on_the_disk(_data_dir, *options, **settings):
            serve = server_fixtures.invocation("serve", tmp_path, *options, **settings)
            return serve | {"args": [*enter, *serve["args"]]}

        monkeypatch.setattr(server_fixtures, "serve_invocation", on_the_disk)
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def fill(disk):
    with (disk / "ballast").open("ab") as file:
        if free := shutil.disk_usage(disk).free:
            os.posix_fallocate(file.fileno(), file.tell(), free)


def test_a_full_disk_allows_restarting_rolling_back_and_deleting(disk, start_server, drawn_folder):
    server = start_server()
    api, batch = server.http(), telemetry_batch("face", [1000])
    face = zipped({name: data for name, data in files_of(drawn_folder).items() if "00000" in name})
    answer(upload(api, face, "faces"))
    for content in (SMALL_MODEL.read_bytes(), with_metadata(licence="other")):
        answer(api.post("/v1/models/face/versions", content=content))
    stable = "/v1/models/face/channels/stable"
    answer(api.put(stable, json={"version": 2}))

    def assert_takes_nothing_new():
        for response in (
            api.post("/v1/models/later/versions", content=SMALL_MODEL.read_bytes()),
            upload(api, face),
            api.post("/v1/telemetry", json=batch),
            api.get("/readyz"),
        ):
            assert "disk is full" in refusal(response, 507)

    fill(disk)
    assert_takes_nothing_new()
    assert answer(api.post(f"{stable}/rollback"))["version"] == 1
    assert_takes_nothing_new()
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        server.stop(signal_number)
        fill(disk)
        server.start()
    assert api.get("/v1/models/face/versions/1/file").content == SMALL_MODEL.read_bytes()
    for path in ("/v1/models/face/versions/2", "/v1/datasets/faces"):
        fill(disk)
        assert api.delete(path).status_code == 204
    assert not list(disk.glob("files/datasets/*"))

    (disk / "ballast").unlink()
    assert api.get("/readyz").status_code == 200
    assert (disk / "scralign-reserve").stat().st_size == RESERVE_BYTES
    assert answer(api.post("/v1/telemetry", json=batch))["duplicate"] is False
    answer(upload(api, face))
    assert "Traceback" not in server.log.read_text()
