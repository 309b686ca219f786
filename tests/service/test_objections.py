"""A version that is known to be worse is promoted only by force."""

import numpy as np
import pytest
from sqlalchemy import select

import scralign
from scralign_service.datasets.tables import Snapshot
from scralign_service.jobs.tables import Job, Kind, State
from scralign_service.learning.reports.comparison import mean_interval
from scralign_service.store.database import now
from tests.sdk.commands import run
from tests.service.test_channels import halt
from tests.support.server_fixtures import ADMIN_TOKEN, refusal


@pytest.fixture
def name(server):
    return server.publish(b"1", b"2", b"3")


def promote(api, name, version, channel="stable", **fields):
    return api.put(f"/v1/models/{name}/channels/{channel}", json={"version": version, **fields})


@pytest.fixture
def evaluate(server, name, uploaded_faces):
    """Stores an evaluation in which the versions, in this order, had these errors."""

    def store(errors, noise=0.1):
        entries, first = [], next(iter(errors.values()))
        for version, nme in errors.items():
            changes = nme - first + noise * np.array([-1, 1] * 10)
            comparison = {"nme_change_interval": mean_interval(changes, list(map(str, range(20))))}
            entries.append({"version": version, "nme": nme, "comparison": comparison})
        entries[0]["comparison"] = None
        with server.backend.sessions.begin() as session:
            dataset = session.scalar(select(Snapshot.id).filter_by(name=uploaded_faces["name"]))
            job = Job(kind=Kind.EVALUATION, model=name, recipe={}, dataset_id=dataset)
            job.state, job.finished_at, job.result = State.SUCCEEDED, now(), {"versions": entries}
            session.add(job)
        return job.id

    return store


@pytest.mark.both_layouts
def test_a_halted_version_needs_force_once_on_each_channel(server, api, name):
    promote(api, name, 2, percent=10)
    halt(server, name, 2)
    for fields in ({}, {"percent": 5}, {"channel": "beta"}):
        refused = promote(api, name, 2, **fields)
        assert "on stable was halted: slower" in refusal(refused, 409)
        assert [each["kind"] for each in refused.json()["evidence"]] == ["halt"]
    assert promote(api, name, 3, percent=10).status_code == 200

    assert promote(api, name, 2, percent=10, force=True).status_code == 200
    assert api.get(f"/v1/models/{name}/channels/stable/history").json()["history"][0]["forced"]
    assert promote(api, name, 2, percent=50).status_code == 200
    refusal(promote(api, name, 2, "beta"), 409)
    halt(server, name, 2)
    refusal(promote(api, name, 2), 409)


@pytest.mark.parametrize(
    ("errors", "noise", "status"),
    [
        ({1: 3, 2: 4}, 0.1, 409),
        ({2: 4, 1: 3}, 0.1, 409),
        ({3: 5, 1: 3, 2: 4}, 0.1, 409),
        ({1: 4, 2: 3}, 0.1, 200),
        ({1: 3, 2: 4}, 5, 200),
        ({1: 3, 2: 3.01}, 0.001, 200),
        ({3: 3, 2: 4}, 0.1, 200),
    ],
)
def test_only_a_version_clearly_worse_than_the_channels_is_refused(
    api, name, evaluate, errors, noise, status
):
    evaluate(errors, noise)
    assert promote(api, name, 2).status_code == status


def test_an_evaluation_stops_a_roll_out_from_widening_but_not_from_ending(api, name, evaluate):
    promote(api, name, 2, percent=10)
    job = evaluate({1: 3, 2: 4})
    refused = promote(api, name, 2, percent=50)
    assert "4.00%" in refusal(refused, 409)
    [evidence] = refused.json()["evidence"]
    assert (evidence["job"], evidence["nme"], evidence["current_nme"]) == (job, 4, 3)
    assert [promote(api, name, 2, percent=each).status_code for each in (10, 5)] == [200, 200]
    assert promote(api, name, 1).json()["rollout"] is None


def test_the_client_and_the_command_line_show_the_evidence_and_can_force(
    server, admin, name, monkeypatch
):
    admin.promote(name, 2, percent=10)
    halt(server, name, 2)
    with pytest.raises(scralign.ServiceError, match="was halted: slower") as refused:
        admin.promote(name, 2)
    assert refused.value.status == 409
    assert admin.promote(name, 2, "beta", force=True)["version"] == 2

    monkeypatch.setenv("SCRALIGN_CACHE_DIR", str(server.cache_dir))
    command = ("channel", "promote", name, 2, "--url", server.url, "--token", ADMIN_TOKEN)
    with pytest.raises(scralign.ServiceError, match="unless forced"):
        run(*command)
    run(*command, "--force")
    assert admin.version(f"{name}@stable")["version"] == 2
