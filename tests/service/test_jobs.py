import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import pytest

import scralign
from scralign_service.learning import Recipe, evaluate, train
from tests.support.job_control import (
    ENDLESS,
    answer,
    cancel,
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
    wait_for_state,
    zipped,
)
from tests.support.model_fixtures import TWO_STAGES, two_stages
from tests.support.server_fixtures import refusal
from tests.support.stores import unique_name, wait_until

RECIPE = TWO_STAGES | {
    "seed": 3,
    "scheme": {"name": "yeux é", "normaliser": [36, 45], "failure_threshold": 20},
}
LICENCE = "CC BY 4.0, © the photographer"


def follow(api, job, **headers):
    """Each event's kind and data, as it arrives."""
    with api.stream("GET", f"/v1/jobs/{job['id']}/events", headers=headers) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        for line in response.iter_lines():
            field, _, value = line.partition(": ")
            if field == "event":
                kind = value
            elif field == "data":
                yield kind, json.loads(value)


@cache
def follow_a_job(server, folder):
    with server.http() as api:
        dataset = upload_folder(api, folder, licence=LICENCE)
        job = submit(api, dataset, RECIPE)
        events = list(follow(api, job))
        return dataset, wait_for_state(api, job), events


@pytest.fixture
def followed(server, drawn_folder):
    """A data set, a finished job on it, and the events that it streamed."""
    return follow_a_job(server, drawn_folder)


@pytest.fixture
def dataset(followed):
    return followed[0]


@pytest.fixture
def job(followed):
    return followed[1]


@pytest.mark.both_layouts
def test_a_version_has_its_lineage_licence_and_report(server, api, job, dataset):
    assert (job["progress"], job["version"], job["attempt"]) == (1, 1, 1)
    assert {step["progress"] for step in job["steps"]} == {1}
    path = f"/v1/models/{job['model']}/versions/1"
    version, file = api.get(path).json(), api.get(f"{path}/file").content
    assert version["lineage"]["job"] == job["id"]
    assert version["lineage"]["dataset"] == {"name": dataset["name"], "sha256": dataset["sha256"]}
    assert version["lineage"]["recipe"] == RECIPE
    assert version["licence"] == scralign.Aligner(file).metadata["licence"] == LICENCE
    assert version["report"].keys() >= {"nme", "failure_rate", "auc", "curve", "skipped_faces"}
    assert version["report"]["size_bytes"] == len(file)
    assert api.get(f"{path}/worst-fits").content.startswith(b"\xff\xd8")
    assert "already succeeded" in refusal(api.post(f"/v1/jobs/{job['id']}/cancel"), 409)
    wait_until(lambda: not checkpoints_of(server, job))


def test_a_job_gives_the_same_file_as_local_training(api, job, drawn_faces):
    local = train(replace(drawn_faces, licence=LICENCE), Recipe(**RECIPE))
    assert api.get(f"/v1/models/{job['model']}/versions/1/file").content == local.model


@pytest.mark.both_layouts
def test_the_stream_shows_progress_by_stage_with_an_estimate(api, dataset):
    job, states = submit(api, dataset, ENDLESS), []
    for kind, state in follow(api, job):
        if kind == "job":
            states.append(state)
            if state["step"] == "Stage 2" and state["seconds_left"]:
                midway = state
                cancel(api, job)
    assert states[-1]["state"] == "cancelled"
    fractions = [state["progress"] for state in states]
    assert fractions == sorted(fractions)
    steps = {step["name"]: step["progress"] for step in midway["steps"]}
    assert steps["Stage 1"] == 1 > steps["Stage 2"] > 0
    assert midway["seconds_left"] > 10


@pytest.mark.both_layouts
def test_logs_and_curves_are_the_same_polled_or_streamed(api, followed):
    _, job, events = followed
    path = f"/v1/jobs/{job['id']}"
    lines = api.get(f"{path}/log").json()["lines"]
    assert events[-1] == ("job", job)
    assert lines == [data for kind, data in events if kind == "log"]
    assert {"Queued", "Stage 1 is saved", "Stage 2 is saved"} < {line["text"] for line in lines}
    assert api.get(f"{path}/log", params={"after": 2, "limit": 3}).json()["lines"] == lines[2:5]
    again = follow(api, job, **{"Last-Event-ID": "4"})
    assert [data for kind, data in again if kind == "log"] == lines[4:]

    curves = api.get(f"{path}/curves").json()
    assert curves == [data for kind, data in events if kind == "curves"][-1]
    assert curves["curves"] == versions_of(api, job["model"])[0]["report"]["curves"]
    assert {"Stage 1", "Stage 2"} <= {point["step"] for point in curves["curves"]}


@pytest.mark.parametrize("route", ["", "/log", "/curves", "/events"])
def test_an_unknown_job_is_a_problem(api, route):
    assert "no job" in refusal(api.get(f"/v1/jobs/absent{route}"), 404)


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"dataset": "absent"}, 404, "no data set named 'absent'"),
        ({"validation": "absent"}, 404, "no data set named 'absent'"),
        ({"backgrounds": "absent"}, 404, "no data set named 'absent'"),
        ({"model": "a/b"}, 422, "body.model"),
        ({"preset": "best"}, 422, "preset"),
        ({"seed": -1}, 422, "seed"),
        ({"settings": {"efort": 1}}, 422, "efort"),
        ({"scheme": "scheme.json"}, 422, "scheme"),
        ({"presets": "quick"}, 422, "body.presets"),
    ],
)
def test_a_bad_request_queues_nothing(api, dataset, change, status, cause):
    before = len(api.get("/v1/jobs").json()["jobs"])
    response = api.post("/v1/jobs", json={"model": "m", "dataset": dataset["name"], **change})
    assert cause in refusal(response, status)
    assert len(api.get("/v1/jobs").json()["jobs"]) == before


@pytest.mark.both_layouts
def test_requests_under_one_key_make_one_job(api, dataset):
    body = {"model": unique_name(), "dataset": dataset["sha256"], **ENDLESS}
    key = {"Idempotency-Key": unique_name()}
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: api.post("/v1/jobs", json=body, headers=key), range(8)))
    [job] = api.get("/v1/jobs", params={"model": body["model"]}).json()["jobs"]
    cancel(api, job)
    assert {(each.status_code, each.json()["id"]) for each in jobs} == {(202, job["id"])}
    assert api.post("/v1/jobs", json=body, headers=key).json()["state"] == "cancelled"
    assert job["id"] in refusal(api.post("/v1/jobs", json=body | {"seed": 1}, headers=key), 422)
    too_long = {"Idempotency-Key": "k" * 256}
    assert "Idempotency-Key" in refusal(api.post("/v1/jobs", json=body, headers=too_long), 422)


def test_too_few_faces_fail_at_the_first_attempt_with_the_reason(api, drawn_folder):
    files = {name: data for name, data in files_of(drawn_folder).items() if "00000" in name}
    job = wait_for_state(api, submit(api, answer(upload(api, zipped(files)))), "failed")
    assert "at least" in job["error"]
    assert (job["attempt"], job["version"]) == (1, None)
    refusal(api.get(f"/v1/models/{job['model']}"), 404)


@pytest.mark.both_layouts
def test_cancelling_ends_even_a_process_that_hangs(server, api, dataset):
    wait_until(lambda: not job_processes(server))
    job = submit(api, dataset, ENDLESS)
    frozen_job_process(server)
    assert cancel(api, job)["state"] == cancel(api, job)["state"] == "cancelled"
    wait_until(lambda: not job_processes(server))
    assert log_of(api, job)[-1] == "Cancelled"
    refusal(api.get(f"/v1/models/{job['model']}"), 404)


def test_a_queued_job_keeps_its_data_and_every_option(server, api, drawn_folder):
    original = upload_folder(api, drawn_folder, licence="faces' terms")
    name, wall = original["name"], zipped({"a.jpg": files_of(drawn_folder)["face_00000.jpg"]})
    walls = answer(upload(api, wall, licence="walls' terms"))
    blocker = submit(api, original, ENDLESS)
    frozen_job_process(server)
    skipped = submit(api, original)
    job = submit(api, original, seed=7, validation=name, backgrounds=walls["name"])
    assert answer(upload(api, wall, name))["faces"] == 0
    assert job["id"] in refusal(api.delete(f"/v1/datasets/{walls['name']}?force=true"), 409)
    assert refreshed(api, job)["state"] == "queued"
    assert cancel(api, skipped)["attempt"] == 0
    cancel(api, blocker)

    [version] = versions_of(api, wait_for_state(api, job)["model"])
    lineage = version["lineage"]
    assert lineage["dataset"]["sha256"] == lineage["validation"]["sha256"] == original["sha256"]
    assert lineage["backgrounds"]["sha256"] == walls["sha256"]
    assert lineage["recipe"]["seed"] == 7
    assert version["licence"] == "faces' terms\n\nwalls' terms"

    assert f"{job['model']}@1" in refusal(api.delete(f"/v1/datasets/{walls['name']}"), 409)
    assert api.delete(f"/v1/datasets/{walls['name']}?force=true").status_code == 204
    assert refreshed(api, job)["backgrounds"]["sha256"] == walls["sha256"]


@pytest.mark.both_layouts
def test_compares_versions_while_a_training_runs(server, api, job, dataset, drawn_faces):
    served = api.get(f"/v1/models/{job['model']}/versions/1/file").content
    other = train(drawn_faces, Recipe(**RECIPE | {"seed": 4})).model
    model = server.publish(other, served, train(drawn_faces, two_stages(points=[8, 36, 45])).model)
    blocker = submit(api, dataset, ENDLESS)
    frozen_job_process(server)
    body = {"model": model, "dataset": dataset["name"], "versions": ["stable", 2, "latest", 1]}
    evaluation = wait_for_state(api, answer(api.post("/v1/evaluations", json=body)))
    assert refreshed(api, blocker)["state"] == "running"
    cancel(api, blocker)

    first, second, third = evaluation["result"]["versions"]
    errors = [evaluate(scralign.Aligner(file), drawn_faces).errors for file in (other, served)]
    assert [first["nme"], second["nme"]] == pytest.approx([each.mean() for each in errors], 1e-3)
    comparison = second["comparison"]
    assert comparison["nme_change"] == pytest.approx(second["nme"] - first["nme"], abs=2e-3)
    assert comparison["faces_better"] == (errors[1] < errors[0]).sum()
    low, high = comparison["nme_change_interval"]
    assert low < comparison["nme_change"] < high
    assert (third["version"], third["comparison"]) == (3, None), "it has other points"

    assert api.get("/v1/jobs", params={"model": model}).json()["jobs"] == []
    listed = api.get("/v1/jobs", params={"model": model, "kind": "evaluation"}).json()["jobs"]
    assert listed == [evaluation]
    absent = api.post("/v1/evaluations", json=body | {"versions": [9]})
    assert "no version 9" in refusal(absent, 404)
