import pytest

from benchmarks import rollouts
from scralign_service.telemetry import votes
from scralign_service.telemetry.flags import halt_flagged_rollouts
from tests.support.server_fixtures import refusal, wait_until
from tests.telemetry.reports import durations, installation, read, send

GOOD = {"ns": 10**5, "faces": 2000, "faces_lost": 10, "detection": durations(*[50_000] * 300)}


def report(api, model, version, devices=1, frames=2000, **changes):
    """`devices` are installations, or how many new ones to make. Returns them."""
    fields = {"device_type": "Pi 5"} | GOOD | changes
    timings = [fields.pop("ns")] * frames
    if isinstance(devices, int):
        devices = [installation() for _ in range(devices)]
    for device in devices:
        send(api, model, timings, version=version, installation=device, **fields)
    return devices


def still_runs(server, api, model):
    with server.backend.sessions.begin() as session:
        halt_flagged_rollouts(session)
    return rollout(api, model) is not None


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


BUSY = {"total_ns": 10**12, "buckets": {"319": 10**6}}  # a million frames of 1 ms
BUSY_AND_WELL = {"total_ns": 10**11, "buckets": {"265": 10**6}}


def test_one_busy_device_does_not_halt_a_good_roll_out(server, api, model):
    busy, *others = report(api, model, 1, devices=4)
    stage(api, model, 2)
    for _ in range(3):
        report(api, model, 2, [busy], frame=BUSY, faces=10**6, faces_lost=10**5)
        assert still_runs(server, api, model)
    report(api, model, 2, others)
    assert still_runs(server, api, model)


def test_one_busy_device_does_not_hide_thirty_slow_ones(api, model):
    busy, *others = report(api, model, 1, devices=31, frames=200)
    report(api, model, 2, [busy], frame=BUSY_AND_WELL, faces=10**6)
    report(api, model, 2, others, frames=200, ns=3 * 10**5)
    [flag] = read(api, "flags", model)["flags"]
    assert "version 2 is slower than version 1 on 30 of 31 devices" in flag["message"]
    assert flag["value"] / flag["baseline"] == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(("fleet", "needed"), [(2, 2), (3, 2), (9, 3), (30, 6)])
@pytest.mark.parametrize("fault", [{"ns": 150_000}, {"frames": 0, "failure": "load"}])
def test_it_takes_several_devices_or_most_of_a_small_fleet(api, model, fleet, needed, fault):
    first, *others = report(api, model, 1, devices=fleet, frames=200)[:needed]
    report(api, model, 2, others * 2, **fault)
    assert flags(api, model) == []
    report(api, model, 2, [first], **fault)
    assert len(flags(api, model)) == 1


def test_devices_of_different_types_vote_together(api, model):
    for device_type, ns in (("Pi 4", 10**6), ("Pi 5", 10**5), ("Phone", 10**4)):
        device = report(api, model, 1, device_type=device_type, ns=ns)
        report(api, model, 2, device, device_type=device_type, ns=ns * 3 // 2)
    [flag] = read(api, "flags", model)["flags"]
    assert (flag["device_type"], flag["reason"]) == ("all", "slower")


def test_slow_devices_that_get_a_version_first_are_compared_with_themselves(api, model):
    report(api, model, 1, devices=12, frames=200)
    slow = report(api, model, 1, devices=4, ns=10**6)
    report(api, model, 2, slow, ns=10**6)
    assert flags(api, model) == []


def test_more_faces_in_view_are_not_a_slower_version(api, model):
    def fitting(faces, ns):
        times = durations(*[faces * ns] * 2000)
        return {"ns": faces * ns, "alignment": times, "faces": faces * 2000, "faces_lost": 0}

    devices = report(api, model, 1, devices=3, **fitting(2, 10**5))
    report(api, model, 2, devices, **fitting(4, 10**5))
    assert flags(api, model) == []
    report(api, model, 3, devices, **fitting(1, 150_000))
    assert flags(api, model) == [(3, 2, "slower")]


@pytest.mark.parametrize(("ns", "found"), [(50_000, []), (75_000, [(2, 1, "slower")])])
def test_a_search_is_judged_whatever_share_of_frames_have_a_face(api, model, ns, found):
    def scene(with_face, ns):
        searches = durations(*[ns] * with_face, *[8 * ns] * (2000 - with_face))
        return {"ns": 10**6, "detection": searches, "faces": with_face, "faces_lost": 0}

    device = report(api, model, 1, **scene(1400, 50_000))
    report(api, model, 2, device, **scene(700, ns))
    assert flags(api, model) == found


def test_a_room_that_empties_as_it_has_before_is_not_a_blind_version(api, model):
    empty = {"faces": 0, "faces_lost": 0, "detection": durations(*[400_000] * 300)}
    camera = report(api, model, 1)
    report(api, model, 1, camera * 2, **empty)
    report(api, model, 2, camera * 6, **empty)
    assert flags(api, model) == []
    report(api, model, 2, camera, **empty)
    assert flags(api, model) == [(2, 1, "finds_fewer_faces")]


def test_a_batch_with_no_installation_neither_halts_nor_hides(server, api, model):
    devices = report(api, model, 1, devices=3)
    stage(api, model, 2)
    report(api, model, 2, [None] * 3, frame=BUSY, failure="load")
    assert still_runs(server, api, model)
    report(api, model, 2, [None] * 3, frame=BUSY_AND_WELL, faces=10**6)
    report(api, model, 2, devices, ns=150_000)
    assert not still_runs(server, api, model)


def test_what_was_recorded_before_the_release_does_not_halt_it(server, api, model):
    devices = report(api, model, 1, devices=3)
    report(api, model, 2, devices, ns=10**6)
    stage(api, model, 2)
    assert still_runs(server, api, model)
    report(api, model, 2, devices, ns=10**6, age=600)  # from a spool
    assert still_runs(server, api, model)
    report(api, model, 2, devices, ns=10**6)
    assert not still_runs(server, api, model)


def test_junk_labels_neither_halt_nor_hide(server, api, model):
    devices = report(api, model, 1, devices=3)
    for number in range(30):
        report(api, model, 1, frames=200, device_type=f"junk {number}")
    stage(api, model, 2)
    for number in range(server.backend.settings.max_label_sets):
        junk = {"device_type": f"junk {number}", "ns": 10**7}
        if number % 5 == 0:  # these pass for the real type, and look well
            junk = {"kernel_target": f"junk {number}"}
        report(api, model, 2, frames=200, faces=200, faces_lost=0, **junk)
    assert still_runs(server, api, model)
    report(api, model, 2, devices, ns=150_000)
    assert not still_runs(server, api, model)
    assert "other" in {group["device_type"] for group in read(api, "summary", model)["groups"]}


def test_a_few_early_failures_do_not_speak_for_a_large_fleet(api, model):
    devices = report(api, model, 1, devices=130, frames=200)
    report(api, model, 2, devices[:6], frames=0, failure="load")
    assert flags(api, model) == []
    report(api, model, 2, devices[:7], frames=0, failure="load")
    assert flags(api, model) == [(2, 1, "fails_to_load")]
    assert [each["count"] for each in read(api, "failures", model)["failures"]] == [7]
    report(api, model, 3, devices[: votes.SAMPLE_SIZE + 1], frames=200, ns=10**6)
    assert "on 50 of 50 devices" in read(api, "flags", model)["flags"][0]["message"]


@pytest.mark.both_layouts
def test_erasing_a_versions_telemetry_clears_its_flag(api, model):
    device = report(api, model, 1)
    report(api, model, 2, device, ns=10**6)
    report(api, model, 1, device)
    assert flags(api, model) == [(2, 1, "slower")]
    api.delete("/v1/telemetry", params={"model": model, "version": 2}).raise_for_status()
    assert flags(api, model) == []


@pytest.mark.parametrize("size", [3, 12])
def test_simulated_fleets_halt_the_slower_version_and_not_the_equal_one(size):
    results = rollouts.simulate(size, runs=2, seed=1)
    assert [run.halted for run in results[rollouts.SLOWER]] == [True] * 2
    assert [run.halted for run in results[1]] == [False] * 2


def test_a_roll_out_is_compared_with_the_version_that_it_replaces(api, model):
    for version, ns in ((1, 10**5), (2, 10**6), (3, 5 * 10**5)):
        report(api, model, version, ns=ns)
    assert flags(api, model) == [(2, 1, "slower")]
    stage(api, model, 3, halt_on_regression=False)
    report(api, model, 3, ns=5 * 10**5)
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

    again = api.put(f"/v1/models/{model}/channels/stable", json={"version": 3})
    assert halt["reason"] in refusal(again, 409)
    stage(api, model, 3, force=True)
    assert flags(api, model) == [], "it is judged afresh"


@pytest.mark.parametrize(("simulated", "halting"), [(True, True), (False, False)])
def test_neither_simulated_devices_nor_an_unwatched_flag_halt(
    server, api, model, simulated, halting
):
    stage(api, model, 2, halt_on_regression=halting)
    report(api, model, 1, simulated=simulated)
    report(api, model, 2, simulated=simulated, ns=10**6)
    assert still_runs(server, api, model)
    assert flags(api, model) == [(2, 1, "slower")]
