import pytest

import scralign
from scralign_service.learning.data import write_synthetic_faces
from tests.support.job_control import (
    ENDLESS,
    answer,
    cancel,
    submit,
    upload_folder,
    wait_for_state,
)
from tests.support.model_fixtures import run_scralign
from tests.support.server_fixtures import ADMIN_TOKEN, refusal

BRIEF = {"settings": {"effort": 0.05}}


@pytest.fixture
def datasets(api, drawn_folder, tmp_path):
    write_synthetic_faces(tmp_path / "more", 12, seed=9)
    folders = {"First terms": drawn_folder, "More terms": tmp_path / "more"}
    return [upload_folder(api, folder, licence=terms) for terms, folder in folders.items()]


@pytest.mark.both_layouts
def test_a_job_starts_from_a_version_and_takes_several_data_sets(server, api, datasets):
    first, more = datasets
    model = wait_for_state(api, submit(api, first))["model"]
    with server.client() as client:
        names = [more["name"], first["name"]]
        client.train(model, names, start_from=f"{model}@stable", **BRIEF).wait()
    earlier, version = (answer(api.get(f"/v1/models/{model}/versions/{n}")) for n in (1, 2))
    lineage = version["lineage"]
    assert lineage["start_from"] == {"model": model, "version": 1, "sha256": earlier["sha256"]}
    assert [each["sha256"] for each in lineage["datasets"]] == [more["sha256"], first["sha256"]]
    assert set(version["licence"].split("\n\n")) == {"First terms", "More terms"}
    file = api.get(f"/v1/models/{model}/versions/2/file").content
    assert scralign.Aligner(file).metadata["provenance"]["training_faces"] > 100
    with server.http(token=None) as browser:
        browser.post("/dashboard/login", data={"token": ADMIN_TOKEN})
        for path in (f"models/{model}/2", f"jobs/{lineage['job']}"):
            page = browser.get(f"/dashboard/{path}").text
            assert all(text in page for text in (f"{model}@1", *names)), page
        assert 'name="start_from"' in browser.get("/dashboard/jobs").text


def test_the_command_starts_from_a_version_on_the_service(
    server, api, datasets, tmp_path, monkeypatch
):
    model = wait_for_state(api, submit(api, datasets[0]))["model"]
    monkeypatch.setenv("SCRALIGN_URL", server.url)
    monkeypatch.setenv("SCRALIGN_TOKEN", ADMIN_TOKEN)
    monkeypatch.setenv("SCRALIGN_CACHE_DIR", str(tmp_path / "cache"))
    arguments = ("train", "more", "-o", "new.scrm", "--set", "effort=0.05", "--from", f"{model}@1")
    done = run_scralign(*arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert scralign.Aligner(tmp_path / "new.scrm").metadata["licence"] == "First terms"


def test_a_job_starts_from_the_bundled_model(api, datasets, bundled):
    recipe = {"settings": {"effort": 0.02}, "scheme": {"failure_threshold": 30}}
    job = wait_for_state(api, submit(api, datasets[1], recipe, start_from="bundled"))
    version = answer(api.get(f"/v1/models/{job['model']}/versions/1"))
    assert version["licence"] == f"{bundled.metadata['licence']}\n\nMore terms"
    assert version["lineage"]["start_from"]["model"] == "bundled"


def test_each_of_a_jobs_data_sets_is_kept_from_deletion(api, datasets):
    job = submit(api, datasets[0], ENDLESS | {"dataset": [each["name"] for each in datasets]})
    assert job["id"] in refusal(api.delete(f"/v1/datasets/{datasets[1]['name']}"), 409)
    cancel(api, job)


def test_bad_starts_are_refused_at_once(api, datasets):
    def refused(status, **fields):
        return refusal(api.post("/v1/jobs", json={"model": "m", "dataset": name} | fields), status)

    name = datasets[0]["name"]
    assert "no model named 'absent'" in refused(404, start_from="absent@1")
    assert "start_from" in refused(422, start_from="a/b@")
    assert "start_from" in refused(422, start_from="")
    assert "backgrounds" in refused(422, start_from="bundled", backgrounds=name)
    assert "twice" in refused(422, dataset=[name, name])
    assert "dataset" in refused(422, dataset=[])
