import json
import zipfile

import pytest

import scralign
from scralign._cli.remote import describe
from tests.sdk import model_variants
from tests.sdk.commands import run
from tests.sdk.devices import run_frames, run_program
from tests.support.model_fixtures import run_scralign
from tests.support.server_fixtures import unique_name

pytestmark = pytest.mark.usefixtures("operator")


def ask(*arguments):
    return json.loads(run(*arguments, "--json"))


def test_data_sets(drawn_folder, tmp_path):
    name, folder = unique_name(), tmp_path / "faces"
    folder.mkdir()
    for file in drawn_folder.glob("face_0000[0-4].*"):
        (folder / file.name).symlink_to(file)
    first = ask("dataset", "upload", name, folder, "--licence", "CC0")
    assert (first["faces"], first["licence"]) == (5, "CC0")
    (folder / "face_00004.jpg").unlink()
    with pytest.raises(scralign.ServiceError, match="face_00004"):
        run("dataset", "upload", name, folder, "--strict")
    second = ask("dataset", "upload", name, folder)
    assert "face_00004" in run("dataset", "problems", name)
    assert second["sha256"] in run("dataset", "list")
    snapshots = [each["sha256"] for each in ask("dataset", "list", name)]
    assert snapshots == [second["sha256"], first["sha256"]]
    assert ask("dataset", "show", first["sha256"], "--sheet", tmp_path / "sheet.jpg")["faces"] == 5
    assert (tmp_path / "sheet.jpg").read_bytes().startswith(b"\xff\xd8")
    run("dataset", "download", name, "-o", tmp_path / "copy.zip")
    assert len(zipfile.ZipFile(tmp_path / "copy.zip").namelist()) == 9
    run("dataset", "delete", name)
    assert name not in run("dataset", "list")


def test_a_finished_job(finished_job, tmp_path):
    job = finished_job.id
    assert job in run("job", "list", "--model", finished_job.model, "--state", "succeeded")
    assert ask("job", "wait", job) == ask("job", "show", job)
    lines = [line["text"] for line in ask("job", "log", job)]
    assert run("job", "log", job, "--follow").splitlines() == lines != []
    assert "Stage 1" in run("job", "curves", job)
    text = run("model", "show", finished_job.model, "--worst-fits", tmp_path / "worst.jpg")
    assert "nme: " in text
    assert (tmp_path / "worst.jpg").read_bytes().startswith(b"\xff\xd8")


def test_starting_twice_with_one_key_and_cancelling(uploaded_faces):
    name = unique_name()
    start = ("job", "start", name, "faces", "--set", "effort=9", "--idempotency-key", name)
    job = ask(*start)
    assert ask(*start)["id"] == job["id"]
    assert ask("job", "cancel", job["id"])["state"] == "cancelled"
    result = run_scralign("job", "wait", job["id"])
    assert result.returncode == 1
    assert result.stderr.endswith(f"error: training '{name}' was cancelled\n")


def test_models_and_channels(uploaded_faces, tmp_path):
    name, file = unique_name(), tmp_path / "model.scrm"
    for label in (1, 2, 2):
        file.write_bytes(model_variants.good(label))
        assert ask("model", "upload", name, file)["version"] == label
    assert any(name in line and "stable=1" in line for line in run("model", "list").splitlines())
    compared = ask("model", "evaluate", name, "stable", 2, "--dataset", "faces")
    assert [each["version"] for each in compared] == [1, 2]
    assert compared[1]["comparison"]["nme_change"] == 0

    run("channel", "promote", name, 2, "--percent", 99, "--no-halt-on-regression")
    [channel] = ask("channel", "list", name)
    assert channel["rollout"] == {"version": 2, "percent": 99, "halt_on_regression": False}
    assert run("model", "pull", name, "-o", file).strip() == str(file)
    assert file.read_bytes() == model_variants.good(1)
    assert ask("channel", "rollback", name, "--reason", "too slow")["rollout"] is None
    assert "too slow" in run("channel", "history", name).splitlines()[1]

    with pytest.raises(scralign.InputError, match="--all"):
        run("model", "delete", name)
    run("model", "delete", name, 2)
    assert len(run("model", "versions", name).splitlines()) == 2
    run("channel", "delete", name, "--channel", "stable")
    run("model", "delete", name, "--all")
    assert name not in run("model", "list")


def test_tokens(admin, model):
    with pytest.raises(scralign.InputError, match="--all-models"):
        run("token", "create", "kiosks")
    device = ask("token", "create", "kiosks", "--model", model, "--days", 2)
    assert (device["scope"], device["model"]) == ("device", model)
    assert device["expires_at"] > device["created_at"]
    reader = ask("token", "create", "charts", "--scope", "read")
    assert model in run("model", "list", "--token", reader["token"])
    run("token", "revoke", reader["id"])
    listed = run("token", "list")
    assert device["id"] in listed
    assert reader["id"] not in listed
    assert run("token", "public-key").strip() == admin.signing_key()


def test_the_fleet(server, model, tmp_path):
    with server.client(cache_dir=tmp_path, device_type="Kiosk") as device:
        run_frames(device.aligner(model), 300)
    heading, row = (line.split() for line in run("fleet", "summary", model).splitlines())
    assert dict(zip(heading, row, strict=True))["frames"] == "300"
    assert device.installation in run("fleet", "devices", model, "--window", "day")
    assert run("fleet", "flags", model) == run("fleet", "failures", model) == "None.\n"
    assert run("fleet", "link").startswith(f"{server.url}/dashboard?key=")
    with pytest.raises(scralign.InputError, match="--all"):
        run("fleet", "erase", model)
    run("fleet", "erase", model, "--device-type", "Phone")
    assert len(ask("fleet", "summary", model)) == 1
    run("fleet", "erase", model, "--all")
    assert ask("fleet", "summary", model) == []


def test_other_peoples_text_cannot_steer_the_terminal():
    table = describe([{"file": "a\x1b[2J\nb.pts", "line": None}], ["file", "line"])
    assert table.splitlines()[1] == r"a\x1b[2J\nb.pts  -"


def test_help_loads_no_heavy_library(server):
    program = """
del sys.modules["numpy"]
from scralign._cli import build_app
build_app()(["--help"], standalone_mode=False)
heavy = {"numpy", "httpx", "rich", "sqlalchemy", "fastapi", "cv2"} & set(sys.modules)
assert not heavy, heavy
"""
    assert "bench" in run_program(server, "", program).stdout
