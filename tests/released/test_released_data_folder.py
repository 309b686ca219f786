"""A data folder of each release must keep opening whole. Never regenerate one.

Each zip holds the folder, and what that release answered when it was asked about it.
"""

import hashlib
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from scralign_service.settings import Settings
from scralign_service.store.backup import restore
from tests.support.server_fixtures import SMALL_MODEL, Server


def assert_holds(answer, released, where):
    """An answer may have gained fields."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(answer[key], value, f"{where}.{key}")
    elif isinstance(released, list):
        for index, pair in enumerate(zip(answer, released, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert answer == (pytest.approx(released) if type(released) is float else released), where


@pytest.mark.parametrize("layout", ["single", "cluster"])
@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_released_data_folder_opens_whole(release, layout, tmp_path, request):
    with zipfile.ZipFile(Path(__file__).with_name(f"data-folder-{release}.zip")) as archive:
        archive.extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    token = (tmp_path / "data/admin-token").read_text()
    # The dashboard's link was made for one day.
    with closing(sqlite3.connect(tmp_path / "data/service.sqlite")) as database, database:
        database.execute("UPDATE tokens SET expires_at = '2999-01-01 00:00:00' WHERE expires_at")
    settings = {"admin_token": ""}
    if layout == "cluster":
        settings = {"admin_token": token, **request.getfixturevalue("cluster_settings")()}
        restore(tmp_path / "data", Settings(data_dir=tmp_path / "scratch", **settings))
    server = Server(tmp_path, **settings)
    request.addfinalizer(server.close)

    api, device = server.http(token), server.http(expected["device_token"])
    for path, released in expected["answers"].items():
        assert_holds(api.get(path).json(), released, path)
    for version in api.get("/v1/models/face/versions").json()["versions"]:
        path = f"/v1/models/face/versions/{version['version']}"
        assert hashlib.sha256(device.get(f"{path}/file").content).hexdigest() == version["sha256"]
        assert api.get(f"{path}/worst-fits").content.startswith(b"\xff\xd8")
        assert (version["licence"], version["needed_runtime"]) == ("CC0-1.0", "0.1.0")
    assert api.get("/v1/datasets/faces/report").json()["faces"] == 40
    link = f"/dashboard?key={expected['dashboard_key']}"
    assert "board" in server.http(None, follow_redirects=True).get(link).raise_for_status().text

    stable = "/v1/models/face/channels/stable"
    added = api.post("/v1/models/face/versions", content=SMALL_MODEL.read_bytes())
    api.put(stable, json={"version": added.json()["version"]})
    assert device.get(stable).json()["version"] == 3
    assert api.post(f"{stable}/rollback").json()["version"] == 1
