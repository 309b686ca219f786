import pytest

from scralign_service.telemetry.flags import halt_flagged_rollouts
from tests.support.server_fixtures import wait_until
from tests.telemetry.reports import durations, installation, read, send

GOOD = {"ns": 10**5, "faces": 2000, "faces_lost": 10, "detection": durations(*[50_000] * 300)}


def report(api, model, version, devices=1, frames=2000, **changes):
    fields = {"device_type": "Pi 5"} | GOOD | changes
    timings = [fields.pop("ns")] * frames
    for _ in range(devices):
        send(api, model, timings, version=version, installation=installation(), **fields)


def flags(api, model):
    found = read(api, "flags", model)["flags"]
    return [(flag["version"], flag["predecessor"], flag["reason"]) for flag in found]


def stage(api, model, version, **options):
    body = {"version": version, "percent": 10, **options}
    api.put(f"/v1/models/{model}/channels/stable", json=body).raise_for_status()


def rollout(api, model):
    return api.get(f"/v1/models/{model}/channels").json()["channels"][0]["rollout"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"ns": 140_000}, "slower"),
        ({"detection": durations(*[90_000] * 300)}, "slower"),
        ({"faces_lost": 60}, "loses_faces"),
        ({"faces": 0, "faces_lost": 0}, "finds_fewer_faces"),
        ({"frames": 0, "failure": "load"}, "fails_to_load"),
        ({"frames": 0, "failure": "incompatible"}, "fails_to_load"),
        ({}, None),
        ({"ns": 110_000}, None),
        ({"ns": 50_000}, None),
        ({"faces_lost": 17}, None),
        ({"faces": None}, None),
        ({"ns": 10**6, "frames": 20}, None),
        ({"ns": 10**6, "device_type": "Pi Zero"}, None),
        ({"ns": 10**6, "optimised": False}, None),
        ({"ns": 10**6, "simulated": True}, None),
        ({"frames": 0, "failure": "download"}, None),
    ],
)
def test_a_version_is_flagged_only_for_a_real_regression(api, model, changes, reason):
    report(api, model, 1)
    report(api, model, 2, **changes)
    assert flags(api, model) == ([(2, 1, reason)] if reason else [])


def test_one_odd_device_does_not_flag_a_large_fleets_version(api, model):
    report(api, model, 1, devices=21, frames=200)
    report(api, model, 2, frames=200, ns=10**6)
    failing = installation()
    for _ in range(3):
        send(api, model, [], version=2, device_type="Pi 5", installation=failing, failure="load")
    assert flags(api, model) == []
    assert [each["count"] for each in read(api, "failures", model)["failures"]] == [1]
    report(api, model, 2, frames=200, ns=10**6)
    assert flags(api, model) == [(2, 1, "slower")]


def test_a_roll_out_is_compared_with_the_version_that_it_replaces(api, model):
    for version, ns in ((1, 10**5), (2, 10**6), (3, 5 * 10**5)):
        report(api, model, version, ns=ns)
    assert flags(api, model) == [(2, 1, "slower")]
    stage(api, model, 3, halt_on_regression=False)
    assert flags(api, model) == [(3, 1, "slower"), (2, 1, "slower")]


@pytest.mark.both_layouts
def test_a_flag_halts_a_roll_out_and_says_why(api, model):
    report(api, model, 1)
    stage(api, model, 3)
    report(api, model, 3, ns=10**6)
    wait_until(lambda: rollout(api, model) is None)
    halt, *earlier = api.get(f"/v1/models/{model}/channels/stable/history").json()["history"]
    assert (halt["action"], halt["version"], halt["actor"]) == ("halt", 1, "telemetry")
    assert halt["reason"].startswith("On Pi 5, version 3 is slower than version 1")
    assert earlier[0]["action"] == "stage"


@pytest.mark.parametrize(("simulated", "halting"), [(True, True), (False, False)])
def test_neither_simulated_devices_nor_an_unwatched_flag_halt(
    server, api, model, simulated, halting
):
    stage(api, model, 2, halt_on_regression=halting)
    report(api, model, 1, simulated=simulated)
    report(api, model, 2, simulated=simulated, ns=10**6)
    with server.backend.sessions.begin() as session:
        halt_flagged_rollouts(session)
    assert flags(api, model) == [(2, 1, "slower")]
    assert rollout(api, model)["version"] == 2
