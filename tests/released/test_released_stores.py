"""What 0.2.0 wrote from drawn faces must keep opening whole. Never regenerate it.

The archive holds a data folder, its backup, a device's signed cache with three batches in its
spool, and what the service answered. The spool's first batch arrived, but its answer was lost.
"""

import hashlib
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

import scralign
from scralign_service.settings import Settings
from scralign_service.store.backup import restore
from tests.released.test_released_data_folder import assert_holds
from tests.support.job_control import wait_for_state
from tests.support.server_fixtures import Server
from tests.support.stores import free_ports


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("stored-0.2.0.tar.xz"), tmp_path, filter="data")
    for folder in ("data", "backup"):
        # The dashboard's link lasts a day, and a silent device 90.
        with closing(sqlite3.connect(tmp_path / folder / "service.sqlite")) as database, database:
            database.execute("UPDATE tokens SET expires_at = '2999-01-01' WHERE expires_at")
            database.execute("UPDATE telemetry_devices SET last_seen = ?", [int(time.time())])
    expected = json.loads((tmp_path / "expected.json").read_text())
    for answer in expected["answers"].values():
        answer.pop("last_seen", None)
        for channel in answer.get("channels", ()):
            if isinstance(channel, dict):
                del channel["sequence"]  # each start raises it
    return expected | {"admin_token": (tmp_path / "data/admin-token").read_text()}


def device_at(url, cache, released, **options):
    """A cache files its notes under the service's address, and the test's port is another."""
    old, new = (hashlib.sha256(each.encode()).hexdigest()[:16] for each in (released["url"], url))
    for folder in list(cache.glob(f"*/{old}")):
        folder.rename(folder.with_name(new))
    return scralign.Client(url, released["device_token"], cache_dir=cache, **options)


@pytest.mark.parametrize("source", ["data folder", "backup", "backup on a cluster"])
def test_the_service_opens_whole_and_takes_the_spool_once(source, released, tmp_path, request):
    settings = {"admin_token": ""}
    if "cluster" in source:
        stores = request.getfixturevalue("cluster_settings")()
        settings = {"admin_token": released["admin_token"], **stores}
    if "backup" in source:
        shutil.rmtree(tmp_path / "data")
        given = {name: value for name, value in settings.items() if value}
        restore(tmp_path / "backup", Settings(data_dir=tmp_path / "data", **given))
    server = Server(tmp_path, run_worker=source == "data folder", **settings)
    request.addfinalizer(server.close)

    api = server.http(released["admin_token"])
    for path, answer in released["answers"].items():
        assert_holds(api.get(path).json(), answer, path)
    for picture in ("models/face/versions/1/worst-fits", "datasets/faces/contact-sheet"):
        assert api.get(f"/v1/{picture}").content.startswith(b"\xff\xd8")
    assert api.get("/v1/datasets/faces/file").content.startswith(b"PK")
    assert server.http(released["read_token"]).get("/v1/models").is_success
    link = f"/dashboard?key={released['dashboard_key']}"
    assert "board" in server.http(None, follow_redirects=True).get(link).raise_for_status().text
    for token in ("device_token", "token_for_all_models"):
        device = server.http(released[token])
        beta = device.get("/v1/models/face/channels/beta").raise_for_status().json()
        file = device.get("/v1/models/face/versions/2/file").content
        assert hashlib.sha256(file).hexdigest() == beta["sha256"]

    key = released["public_key"]
    with device_at(server.url, tmp_path / "cache", released, public_key=key) as device:
        assert device.installation == released["installation"]
        assert device.aligner("face").version == 1
        device.flush()
    query = {"model": "face", "device_type": "board"}
    (group,) = api.get("/v1/telemetry/summary", params=query).json()["groups"]
    assert (group["frames"], group["devices"]) == (150 + 7 + 11 + 13, 1)
    if source == "data folder":
        assert wait_for_state(api, {"id": released["queued_job"]})["version"] == 1


@pytest.mark.parametrize("given_the_key", [True, False])
def test_the_signed_cache_serves_offline(released, tmp_path, given_the_key):
    url, cache = f"http://127.0.0.1:{free_ports(1)[0]}", tmp_path / "cache"
    key = released["public_key"] if given_the_key else None
    with device_at(url, cache, released, public_key=key) as device:
        assert [device.aligner(name).version for name in ("face", "face@beta")] == [1, 2]
        assert device.pull("face@2").read_bytes() == (
            Path(__file__).with_name("format-1.scrm").read_bytes()
        )
