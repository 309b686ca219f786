import hashlib
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from scralign_service.errors import StartupError
from scralign_service.settings import Settings
from scralign_service.store.backend import open_backend
from scralign_service.store.backup import back_up, restore
from scralign_service.store.database import Table
from tests.support.server_fixtures import (
    SMALL_MODEL,
    Server,
    invocation,
    telemetry_batch,
    unique_name,
)


def run(command, data_dir, folder, **settings):
    subprocess.run(**invocation(command, data_dir, folder, **settings), check=True)


def contents(settings):
    with open_backend(settings) as backend, backend.engine.connect() as connection:
        return {
            name: sorted(map(repr, connection.execute(select(table))))
            for name, table in Table.metadata.tables.items()
        }


@pytest.mark.both_layouts
def test_a_running_service_is_restored_on_the_other_layout(
    server, api, device_token, finished_job, cluster_settings, tmp_path, request
):
    name = server.publish(b"first", b"second")
    stable = f"/v1/models/{name}/channels/stable"
    api.post("/v1/telemetry", json=telemetry_batch(name, [1000, 2000])).raise_for_status()
    paths = (
        "/v1/signing-key",
        "/v1/datasets/faces",
        f"/v1/jobs/{finished_job.id}",
        f"/v1/models/{finished_job.model}/versions/1",
        f"/v1/models/{finished_job.model}/versions/1/file",
        f"/v1/telemetry/summary?model={name}",
        f"{stable}/history",
    )
    before = [api.get(path).raise_for_status().content for path in paths]
    run("backup", server.data_dir, tmp_path / "backup", **server.settings)
    seen_by_devices = api.put(stable, json={"version": 2}).json()["sequence"]

    stores = {} if "database_url" in server.settings else cluster_settings()
    run("restore", tmp_path / "data", tmp_path / "backup", **stores)
    assert contents(Settings(data_dir=tmp_path / "data", **stores)) == contents(
        Settings(data_dir=tmp_path / "backup")
    )
    restored = Server(tmp_path, run_worker=False, **stores)
    request.addfinalizer(restored.close)
    api = restored.http()
    assert [api.get(path).content for path in paths] == before
    answer = restored.http(device_token).get(stable).json()
    assert (answer["version"], answer["sequence"] > seen_by_devices) == (1, True)
    added = api.post(f"/v1/models/{name}/versions", content=SMALL_MODEL.read_bytes())
    assert added.json()["version"] == 3


@pytest.mark.both_layouts
def test_a_backup_amid_writes_is_whole(server, tmp_path):
    done, settings = threading.Event(), server.backend.settings

    def write():
        while not done.wait(0.02):
            server.publish(unique_name().encode())

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            back_up(settings, tmp_path / "backup")
        finally:
            done.set()
        writer.result()
    restore(tmp_path / "backup", Settings(data_dir=tmp_path / "data"))
    tables = contents(Settings(data_dir=tmp_path / "data"))
    assert tables == contents(Settings(data_dir=tmp_path / "backup"))


def test_nothing_is_overwritten_and_no_bad_backup_is_taken_for_good(server, tmp_path):
    backup, new = tmp_path / "backup", Settings(data_dir=tmp_path / "new")
    with pytest.raises(StartupError, match="not a service's data folder"):
        back_up(new, backup)
    server.publish(b"precious")
    back_up(server.backend.settings, backup)
    with pytest.raises(StartupError, match="is not empty"):
        back_up(server.backend.settings, backup)
    with pytest.raises(StartupError, match="another service is using"):
        restore(backup, server.backend.settings)
    with pytest.raises(StartupError, match="overwrites nothing"):
        restore(backup, Settings(data_dir=backup))
    with pytest.raises(StartupError, match="is not a backup"):
        restore(tmp_path, new)

    (backup / "files/models" / hashlib.sha256(b"precious").hexdigest()).write_bytes(b"rotten")
    with pytest.raises(StartupError, match="missing or damaged"):
        restore(backup, new)
    with pytest.raises(StartupError, match="missing or damaged"):
        back_up(Settings(data_dir=backup), tmp_path / "second")
    assert not list(tmp_path.glob("second*"))
