import json
import signal
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from scralign_service.telemetry.schemas import Batch
from tests.support.server_fixtures import refusal, telemetry_batch, wait_until
from tests.telemetry.reports import (
    durations,
    frames_by_type,
    installation,
    keep_house,
    read,
    send,
    summary,
)


@pytest.mark.both_layouts
def test_simultaneous_and_repeated_batches_count_once_each(server, api, model):
    senders = [{}, *({"installation": installation()} for _ in range(3))]
    batches = [telemetry_batch(model, [1000, 2000], **each) for each in senders * 10]
    repeated = [batch for batch in batches for _ in range(2)] + batches
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda batch: api.post("/v1/telemetry", json=batch).json(), repeated)
        keep_house(server.backend)
    assert Counter(answer["duplicate"] for answer in answers) == {False: 40, True: 80}
    [group] = summary(api, model)
    assert (group["frames"], group["devices"]) == (80, 3)


def test_what_was_acknowledged_survives_a_kill_and_a_repeat_counts_once(start_server):
    server = start_server()
    model, acknowledged = server.publish(b"first"), []

    def send_until_refused(device):
        with server.http() as api, suppress(httpx.TransportError):
            while batch := telemetry_batch(model, [1000], installation=device):
                api.post("/v1/telemetry", json=batch).raise_for_status()
                acknowledged.append(batch)
        return batch

    with ThreadPoolExecutor(6) as pool:
        in_doubt = pool.map(send_until_refused, [installation() for _ in range(6)])
        wait_until(lambda: len(acknowledged) > 60)
        server.stop(signal.SIGKILL)
    server.start()
    with server.http() as api:
        assert len(acknowledged) <= summary(api, model)[0]["frames"] <= len(acknowledged) + 6
        for batch in in_doubt:
            api.post("/v1/telemetry", json=batch).raise_for_status()
        assert summary(api, model)[0]["frames"] == len(acknowledged) + 6


def test_a_batch_that_cannot_be_stored_is_not_acknowledged(start_server):
    server = start_server()
    model = server.publish(b"first")
    batch = telemetry_batch(model, [1000], installation=installation())
    file = server.data_dir / "service.sqlite"
    with server.http() as api, closing(sqlite3.connect(file, timeout=60)) as database:
        database.execute(
            "CREATE TRIGGER fault BEFORE INSERT ON telemetry_devices"
            " BEGIN SELECT RAISE(ABORT, 'the last write of the group fails'); END"
        )
        assert api.post("/v1/telemetry", json=batch).status_code >= 500
        assert summary(api, model) == []
        database.execute("DROP TRIGGER fault")
        assert api.post("/v1/telemetry", json=batch).json() == {"duplicate": False}
        assert summary(api, model)[0]["frames"] == 1


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"version": 9}, 404, "no version 9"),
        ({"id": ""}, 422, "body.id"),
        ({"device_type": "x" * 65}, 422, "body.device_type"),
        ({"device_type": "two\nlines"}, 422, "body.device_type"),
        ({"installation": "my phone"}, 422, "body.installation"),
        ({"device_name": ""}, 422, "body.device_name"),
        ({"confidence_sum": "NaN"}, 422, "body.confidence_sum"),
        ({"frame": None}, 422, "a frame histogram or a failure"),
        ({"frame": {"total_ns": 1, "buckets": {}}}, 422, "body.frame.buckets"),
        ({"frame": {"total_ns": 1, "buckets": {"576": 1}}}, 422, "less than 576"),
        ({"frame": {"total_ns": 1, "buckets": {"5": -1}}}, 422, "body.frame.buckets.5"),
        ({"frame": {"total_ns": 1, "buckets": {"5": 10**13}}}, 422, "body.frame.buckets.5"),
        ({"frame": {"total_ns": -1, "buckets": {"5": 1}}}, 422, "body.frame.total_ns"),
        ({"frame": {"total_ns": 1, "buckets": {"0": 9, "575": 9}}}, 422, "between 128 ns and 17 s"),
        ({"frame": {"total_ns": 1, "buckets": {"160": 10**9}}}, 422, "100,000,000 frames"),
        ({"frame": {"total_ns": 1, "buckets": {"500": 10**6}}}, 422, "24 hours"),
    ],
)
def test_a_bad_batch_counts_nothing(api, model, change, status, cause):
    response = api.post("/v1/telemetry", json=telemetry_batch(model, [1000], **change))
    assert cause in refusal(response, status)
    assert summary(api, model) == []


@pytest.mark.parametrize(
    ("content_type", "encoding"),
    [
        ("application/json", "utf-8"),
        ("application/json", "utf-8-sig"),
        ("application/json; charset=utf-8", "utf-8"),
    ],
)
def test_a_batch_counts_and_needs_a_token(api, model, content_type, encoding):
    body = json.dumps(telemetry_batch(model, [1000], device_type="Pï")).encode(encoding)

    def post(**headers):
        headers["Content-Type"] = content_type
        return api.post("/v1/telemetry", content=body, headers=headers)

    assert post(Authorization="Bearer wrong").status_code == 401
    assert "Scralign-Sent-At" in refusal(post(**{"Scralign-Sent-At": "noon"}), 422)
    assert [post().json()["duplicate"] for _ in range(2)] == [False, True]
    assert frames_by_type(api, model) == {"Pï": 1}


def test_what_only_a_newer_device_knows_is_ignored_and_the_rest_counts(api, model):
    newer = {"battery": {"level": 0.5}, "thermal_state": "molten", "failure": "boredom"}
    newer |= {"frame": durations(1000) | {"max_ns": 1000}, "installation": installation()}
    send(api, model, [1000], delivery={"gaps": 1, "total_ns": 10**8, "dropped": 2}, **newer)
    [device] = read(api, "devices", model)["devices"]
    assert (device["latest"]["frames"], device["latest"]["delivered_fps"]) == (1, 10)
    assert device["thermal_state"] is device["last_failure"] is None


def test_the_manual_lists_every_field_and_its_example_counts(api, model):
    manual = (Path(__file__).parents[2] / "docs/reference/telemetry.md").read_text()
    example, table = manual.split("\n## ")[0].split("```")[1:]
    assert [field for field in Batch.model_fields if f"`{field}`" not in table] == []
    batch = json.loads(example.removeprefix("json")) | {"model": model}
    api.post("/v1/telemetry", json=batch).raise_for_status()
    assert None not in summary(api, model)[0].values()


def test_a_token_for_another_model_reports_nothing(server, api, model):
    scoped = {"name": "other", "model": server.publish(b"other")}
    with server.http(api.post("/v1/tokens", json=scoped).json()["token"]) as device:
        refusal(device.post("/v1/telemetry", json=telemetry_batch(model, [1000])), 403)
        refusal(device.get("/v1/telemetry/flags"), 403)
    assert summary(api, model) == []


@pytest.mark.parametrize("total_ns", [0, 2**64 - 1])
def test_a_total_cannot_contradict_its_buckets(api, model, total_ns):
    batch = telemetry_batch(model, [100_000] * 10)
    batch["frame"]["total_ns"] = total_ns
    api.post("/v1/telemetry", json=batch)
    assert summary(api, model)[0]["fps"] == pytest.approx(10_000, rel=0.05)


def test_impossible_figures_are_left_out_and_the_rest_counts(api, model):
    send(api, model, [10**5] * 100, delivery={"gaps": 99, "total_ns": 99 * 10**9 // 30}, faces=100)
    absurd = {
        "delivery": {"gaps": 10**15, "total_ns": 1},
        "detection": durations(10**10),
        "faces": 100,
        "faces_lost": 10**15,
        "confidence_sum": 1e300,
        "load_ns": 2**63,
    }
    send(api, model, [10**5] * 100 + [60 * 10**9], **absurd)  # suspended in its last frame
    [group] = summary(api, model)
    assert group["frames"] == 200
    assert group["fps"] == pytest.approx(10_000, rel=0.05)
    assert group["delivered_fps"] == pytest.approx(30)
    assert (group["faces_lost"], group["confidence"], group["detection_us"]) == (0, 0, 0)
    assert group["load_ms"] is group["detection"] is None


def test_one_outsize_batch_does_not_outweigh_a_fleet(api, model):
    for _ in range(5):
        send(api, model, [1], frame={"total_ns": 10**11, "buckets": {"265": 10**6}})
    send(api, model, [1], frame={"total_ns": 10**11, "buckets": {"159": 10**8}})
    [group] = summary(api, model)
    assert group["frames"] == 105 * 10**6
    assert group["p50_us"] == pytest.approx(100, rel=0.03)


def test_a_batch_is_placed_by_its_age_whatever_its_clock_says(api, model):
    send(api, model, [1000], device_type="spooled", age=3 * 86_400)
    send(api, model, [1000], device_type="clock set forward", age=57 * 365 * 86_400)
    send(api, model, [1000], device_type="clock set back", age=-(10**6))
    send(api, model, [1000], device_type="no clock", age=float("nan"))
    unsent = telemetry_batch(model, [1000], device_type="future", recorded_at=2**62)
    api.post("/v1/telemetry", json=unsent).raise_for_status()
    now = {"clock set forward", "clock set back", "no clock", "future"}
    assert set(frames_by_type(api, model, window="hour")) == now
    assert set(frames_by_type(api, model, window="week")) == now | {"spooled"}
    timeline = read(api, "timeline", model, window="year")
    assert all(line["points"][0]["time"] <= timeline["end"] for line in timeline["lines"])
