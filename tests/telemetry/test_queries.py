import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scralign._aligner import BUNDLED_MODEL
from scralign_service.telemetry.schemas import Batch
from scralign_service.telemetry.screening import screen
from scralign_service.telemetry.tally import Tally
from scralign_service.telemetry.windows import DAY, HOUR, WINDOWS
from tests.sdk.commands import run
from tests.support.server_fixtures import ADMIN_TOKEN, refusal, telemetry_batch
from tests.telemetry.reports import (
    durations,
    frames_by_type,
    installation,
    keep_house,
    read,
    send,
    summary,
)


@given(st.lists(st.lists(st.integers(129, 10**10), min_size=1, max_size=50), min_size=1))
def test_percentiles_of_merged_batches_lie_within_their_bound(batches):
    readings = [screen(Batch(**telemetry_batch("m", each)), None, 0) for each in batches]
    merged = Tally.sum(reading.tally.pack() for reading in readings)
    ordered = sorted(duration for batch in batches for duration in batch)
    exact = [ordered[-(-percent * len(ordered) // 100) - 1] / 1000 for percent in (50, 95, 99)]
    assert merged.percentiles_us((50, 95, 99)) == pytest.approx(exact, rel=0.022)


@pytest.mark.both_layouts
def test_every_window_gives_the_same_figures_before_and_after_a_roll_up(server, api, model):
    rng = np.random.default_rng(0)
    fast = rng.lognormal(math.log(100_000), 0.2, 9_700).astype(int)
    slow = rng.lognormal(math.log(2_000_000), 0.2, 300).astype(int)
    everything = np.concatenate([fast, slow])
    exact_us = np.percentile(everything, [50, 95, 99], method="inverted_cdf") / 1000
    send(api, model, fast)
    keep_house(server.backend)
    send(api, model, slow)
    for _ in range(2):
        for window in WINDOWS:
            [group] = summary(api, model, window=window)
            assert group["frames"] == 10_000
            assert group["fps"] == pytest.approx(1e9 / everything.mean())
            assert [group[f"p{n}_us"] for n in (50, 95, 99)] == pytest.approx(exact_us, rel=0.022)
        keep_house(server.backend)


def test_groups_are_by_version_and_device_type(api, model):
    for version, device_type, kernels in (
        (1, "Pi 5", "neon"),
        (1, "Pi 5", "portable"),
        (2, "Pi 5", "neon"),
        (1, "iPhone17,1", "neon"),
    ):
        send(api, model, [1000], version=version, device_type=device_type, kernel_target=kernels)
    assert [
        (group["version"], group["device_type"], group["frames"], group["kernel_targets"])
        for group in summary(api, model)
    ] == [
        (1, "Pi 5", 2, ["neon", "portable"]),
        (1, "iPhone17,1", 1, ["neon"]),
        (2, "Pi 5", 1, ["neon"]),
    ]
    assert frames_by_type(api, model, version=2) == {"Pi 5": 1}
    assert frames_by_type(api, model, device_type="iPhone17,1") == {"iPhone17,1": 1}


def test_a_frames_parts_and_the_two_rates_are_kept_apart(server, api, model):
    parts = {"detection": durations(600_000), "alignment": durations(100_000, 100_000)}
    counts = {"faces": 2, "faces_lost": 1, "confidence_sum": 1.5, "load_ns": 3 * 10**6}
    send(
        api,
        model,
        [200_000, 800_000],
        delivery={"gaps": 1, "total_ns": 40 * 10**6},
        **parts,
        **counts,
    )
    keep_house(server.backend)
    [group] = summary(api, model)
    expected = {"fps": 2000, "delivered_fps": 25, "detection_us": 300, "alignment_us": 100}
    expected |= {"faces": 2, "faces_lost": 1, "confidence": 0.75, "load_ms": 3}
    assert {name: group[name] for name in expected} == pytest.approx(expected)
    assert group["detection"]["p50_us"] == pytest.approx(600, rel=0.022)
    assert group["alignment"]["p99_us"] == pytest.approx(100, rel=0.022)


def test_the_runtimes_own_batches_are_taken_whole(server, tmp_path):
    model = server.publish(BUNDLED_MODEL.read_bytes())
    image = np.zeros((120, 160), np.uint8)
    with server.client(cache_dir=tmp_path) as client, server.http() as api:
        aligner = client.aligner(f"{model}@stable")
        for _ in range(5):
            aligner.align(image, (30, 20, 110, 100))
        aligner.find(image)
        client.flush()
        [group] = summary(api, model)
    assert (group["frames"], group["faces"], group["devices"]) == (6, 5, 1)
    assert group["detection_us"] + group["alignment_us"] <= group["mean_us"]
    assert all(group[name] for name in ("detection", "alignment", "load_ms"))


def test_unoptimised_builds_are_left_out_and_simulated_devices_kept_apart(api, model):
    send(api, model, [1000])
    send(api, model, [1000] * 2, simulated=True)
    send(api, model, [1000] * 4, optimised=False)

    def kinds(**filters):
        groups = summary(api, model, **filters)
        return {each["frames"]: (each["simulated"], each["optimised"]) for each in groups}

    assert kinds() == {1: (False, True), 2: (True, True)}
    assert kinds(simulated=False, unoptimised=True) == {1: (False, True), 4: (False, False)}
    lines = read(api, "timeline", model, split="none")["lines"]
    assert [(each["simulated"], each["points"][0]["frames"]) for each in lines] == [
        (False, 1),
        (True, 2),
    ]


@pytest.mark.both_layouts
def test_a_timeline_counts_a_device_once_in_each_slot(server, api, model):
    regular, newcomer = installation(), installation()
    for age, device in ((2 * DAY, regular), (0, regular), (0, regular), (0, newcomer), (0, None)):
        send(api, model, [1000], age=age, installation=device)
    for _ in range(2):
        [line] = read(api, "timeline", model, window="month")["lines"]
        assert [(each["devices"], each["frames"]) for each in line["points"]] == [(1, 1), (2, 4)]
        keep_house(server.backend)


def test_made_up_labels_do_not_push_a_real_device_off_the_timeline(api, model):
    real = installation()
    for _ in range(2):
        send(api, model, [1000], device_type="real", installation=real)
    for number in range(12):
        send(api, model, [1000] * 50, device_type=f"fake {number}", installation=installation())
    timeline = read(api, "timeline", model)
    assert (timeline["lines"][0]["device_type"], timeline["lines_left_out"]) == ("real", 5)


@pytest.mark.both_layouts
def test_the_slowest_devices_come_first_and_each_has_a_history(api, model):
    slow, fast, brief, gone = (installation() for _ in range(4))
    send(api, model, [10**6] * 40, installation=slow, age=3 * HOUR)
    send(api, model, [2 * 10**6] * 40, installation=slow, age=HOUR // 2)
    send(api, model, [4 * 10**6] * 40, installation=slow, version=2, os="Linux 6.6")
    send(api, model, [], installation=slow, version=3, failure="load")
    send(api, model, [10**5] * 40, installation=fast)
    send(api, model, [10**8], installation=brief)
    send(api, model, [10**8] * 40, installation=gone, age=3 * DAY)

    listed = read(api, "devices", model, window="day")
    assert listed["active"] == 3
    assert [each["installation"] for each in listed["devices"]] == [slow, fast, brief]
    device = read(api, f"devices/{slow}", model)
    assert (device["version"], device["os"], device["latest"]["fps"]) == (2, "Linux 6.6", 250)
    assert (device["last_failure"]["version"], device["last_failure"]["kind"]) == (3, "load")
    spells = [(spell["version"], spell["fps"]) for spell in device["spells"]]
    assert spells == [(1, 1000), (1, 500), (2, 250)]
    unknown = api.get(f"/v1/telemetry/devices/{installation()}", params={"model": model})
    assert "has no device" in refusal(unknown, 404)


@pytest.mark.parametrize(
    ("counts", "share"),
    [
        ({"faces": 12, "frames_with_face": 4}, 0.4),
        ({"faces": 12, "alignment": durations(*[500] * 4)}, 0.4),  # as release 0.2 reports
        ({"faces": 3}, 0.3),
        ({"faces": 30}, 1),
        ({"faces": 2, "frames_with_face": 10**9}, 0.2),
        ({"faces": 0, "alignment": durations(500)}, 0),
        ({}, None),
    ],
)
def test_the_share_of_frames_with_a_face(api, model, counts, share):
    send(api, model, [1000] * 10, **counts)
    assert summary(api, model)[0]["face_share"] == share


@pytest.mark.both_layouts
def test_devices_that_see_no_face_or_are_slow_or_hot_stand_out(api, model):
    devices = {name: installation() for name in ("well", "blind", "slow", "hot")}

    def report(name, ns=10**5, **fields):
        fields = {"installation": devices[name], "device_name": name, "faces": 2500} | fields
        send(api, model, [ns] * 2500, **fields)

    def concerns():
        listed = read(api, "outliers", model)["devices"]
        return [(each["device_name"], *each["concerns"]) for each in listed]

    report("well", thermal_state="fair")
    report("slow", 3 * 10**5)
    report("hot", thermal_state="critical")
    report("blind", 76_000, faces=0)
    assert concerns() == [("slow", "slow"), ("hot", "hot")]
    report("blind", 76_000, faces=0, device_name=None)
    assert concerns() == [("blind", "no_faces"), ("slow", "slow"), ("hot", "hot")]
    blind, slow = (read(api, f"devices/{devices[name]}", model) for name in ("blind", "slow"))
    assert (blind["latest"]["face_share"], blind["relative_speed"]) == (0, None)
    assert (blind["frames_since_face"], slow["relative_speed"]) == (5000, pytest.approx(1 / 3))
    report("blind", faces=1)
    report("hot", thermal_state="nominal")
    assert concerns() == [("slow", "slow")]


@pytest.mark.parametrize("command", ["devices", "outliers"])
def test_the_command_line_shows_a_devices_name_and_figures(
    server, api, model, command, monkeypatch
):
    monkeypatch.setenv("SCRALIGN_CACHE_DIR", str(server.cache_dir))
    send(api, model, [10**6] * 5000, installation=installation(), device_name="Door", faces=0)
    table = run("fleet", command, model, "--url", server.url, "--token", ADMIN_TOKEN)
    row = dict(zip(*map(str.split, table.splitlines()), strict=True))
    assert (row["device_name"], row["latest.fps"]) == ("Door", "1000")
    assert (row["latest.face_share"], row["concerns"]) == ("0", "no_faces")


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        (" -1", "' -1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("Pi;=1+1", "Pi;'=1+1"),
        ('Zoë\'s "iPhone17,1"', 'Zoë\'s "iPhone17,1"'),
    ],
)
def test_labels_stay_text_in_a_spreadsheet(api, model, label, cell):
    send(api, model, [10**6] * 3, device_type=label)
    response = api.get("/v1/telemetry/summary.csv", params={"model": model})
    [row] = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    assert (row["device_type"], row["frames"], row["fps"]) == (cell, "3", "1000.0")
    assert (row["simulated"], row["delivered_fps"]) == ("false", "")
