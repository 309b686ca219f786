import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from scralign_service.errors import StartupError
from scralign_service.settings import Settings
from scralign_service.store import backup as backup_module
from scralign_service.store.backend import open_backend
from scralign_service.store.backup import back_up, restore
from scralign_service.store.database import Table
from scralign_service.store.integrity import manifest_file
from scralign_service.store.storage import Storage
from tests.support.job_control import answer, files_of, upload, zipped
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


@pytest.fixture(scope="module")
def small_backup(tmp_path_factory, drawn_folder):
    """Of a service with one file of each kind."""
    folder = tmp_path_factory.mktemp("small")
    server = Server(folder, run_worker=False, admin_token="")
    try:
        api = server.http((server.data_dir / "admin-token").read_text())
        answer(upload(api, zipped(one_face(drawn_folder))))
        server.publish(b"precious")
        server.backend.storage.put("checkpoints", "job/1", b"a stage")
        server.backend.storage.put("datasets", "orphan", b"of a killed upload")
        back_up(server.backend.settings, folder / "backup")
    finally:
        server.close()
    return folder / "backup"


def one_face(folder):
    return {name: data for name, data in files_of(folder).items() if "00000" in name}


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


DAMAGES = {
    "cut": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "emptied": lambda file: file.write_bytes(b""),
    "flipped": flip_a_bit,
    "lost": lambda file: file.unlink(),
}


def damaged_copies(backup, folder, damage, patterns):
    for number, pattern in enumerate(patterns):
        copy = shutil.copytree(backup, folder / str(number))
        (file,) = copy.glob(pattern)
        DAMAGES[damage](file)
        yield copy, file.name


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_restore_names_any_damaged_file(small_backup, tmp_path, damage):
    patterns = [f"files/{kind}/*" for kind in ("datasets", "models", "pictures", "checkpoints/job")]
    patterns += ["service.sqlite", "admin-token", *["backup.sha256"] * (damage != "lost")]
    new = Settings(data_dir=tmp_path / "new")
    for copy, name in damaged_copies(small_backup, tmp_path, damage, patterns):
        with pytest.raises(StartupError, match="damaged" if name == "backup.sha256" else name):
            restore(copy, new)
    with pytest.raises(StartupError, match="restore to here has not finished"):
        contents(new)


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_is_found_in_a_data_folder_which_has_no_manifest(small_backup, tmp_path, damage):
    patterns = [f"files/{kind}/*" for kind in ("datasets", "models", "pictures")]
    patterns += ["service.sqlite"] * (damage in ("cut", "emptied"))
    for copy, name in damaged_copies(small_backup, tmp_path, damage, patterns):
        manifest_file(copy).unlink()
        with pytest.raises(StartupError, match=f"{name}.* is (missing or damaged|damaged|empty)"):
            restore(copy, Settings(data_dir=tmp_path / "new"))
        with pytest.raises(StartupError, match=f"{name}.* is (missing or damaged|damaged|empty)"):
            back_up(Settings(data_dir=copy), tmp_path / "backups/second")
        assert not list((tmp_path / "backups").iterdir())


@pytest.mark.parametrize("layout", ["single", "cluster"])
def test_a_restore_that_is_cut_short_serves_nothing_and_can_be_repeated(
    layout, small_backup, tmp_path, request, monkeypatch
):
    stores = request.getfixturevalue("cluster_settings")() if layout == "cluster" else {}
    new = Settings(data_dir=tmp_path / "new", **stores)
    for step in ("check_manifest", "is_intact", "_copy_admin_token", "_copy_tables", "pair"):
        real = getattr(backup_module, step)

        def interrupted(*arguments, real=real, step=step):
            if step != "pair":
                real(*arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(backup_module, step, interrupted)
            with pytest.raises(KeyboardInterrupt):
                restore(small_backup, new)
        if step != "pair":
            with pytest.raises(StartupError, match="restore to here has not finished"):
                contents(new)
    original = shutil.copytree(small_backup, tmp_path / "original")
    assert contents(new) == contents(Settings(data_dir=original))
    # A backup that was served has changed, and is still good to restore.
    restore(original, Settings(data_dir=tmp_path / "again"))


def test_a_restore_does_not_share_a_file_store(small_backup, tmp_path, cluster_settings):
    stores = cluster_settings()
    restore(small_backup, Settings(data_dir=tmp_path, **stores))
    stores["database_url"] = cluster_settings()["database_url"]
    with pytest.raises(StartupError, match="has used this file store"):
        restore(small_backup, Settings(data_dir=tmp_path, **stores))


def test_the_next_backup_removes_what_a_killed_one_left(small_backup, tmp_path):
    killed = (
        "import os, scralign._cli, scralign_service.store.backup as backup;"
        "backup.write_manifest = lambda _: os.kill(os.getpid(), 9); scralign._cli.main()"
    )
    command = invocation("backup", small_backup, tmp_path / "first")
    command["args"][:1] = [sys.executable, "-c", killed]
    assert subprocess.run(**command).returncode == -signal.SIGKILL
    assert len(list(tmp_path.glob("unfinished-*/backup/files/models/*"))) == 1
    (tmp_path / "notes").mkdir()
    back_up(Settings(data_dir=small_backup), tmp_path / "second")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["notes", "second"]


def test_a_backup_outlasts_the_deletion_of_a_data_set(
    server, api, drawn_folder, tmp_path, monkeypatch
):
    face = one_face(drawn_folder)
    doomed = answer(upload(api, zipped(face), licence=unique_name()))
    copy_to = Storage.copy_to

    def delete_first(storage, kind, key, target):
        if key == doomed["sha256"]:
            api.delete(f"/v1/datasets/{key}").raise_for_status()
        copy_to(storage, kind, key, target)

    monkeypatch.setattr(Storage, "copy_to", delete_first)
    back_up(server.backend.settings, tmp_path / "backup")
    assert api.get(f"/v1/datasets/{doomed['name']}").status_code == 404
    restore(tmp_path / "backup", Settings(data_dir=tmp_path / "new"))
