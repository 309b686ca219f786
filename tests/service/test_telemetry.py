import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.server_fixtures import refusal, telemetry_batch


@pytest.fixture
def model(server):
    return server.publish(b"first", b"second")


def summary(api, model):
    return api.get("/v1/telemetry/summary", params={"model": model}).json()["groups"]


def test_figures_come_from_the_merged_histograms(api, device_api, model):
    rng = np.random.default_rng(0)
    fast = rng.lognormal(math.log(100_000), 0.2, 9_700).astype(int)
    slow = rng.lognormal(math.log(2_000_000), 0.2, 300).astype(int)
    for durations in (fast, slow):
        device_api.post("/v1/telemetry", json=telemetry_batch(model, durations)).raise_for_status()
    [group] = summary(api, model)
    everything = np.concatenate([fast, slow])
    assert group["frames"] == 10_000
    assert group["fps"] == pytest.approx(1e9 / everything.mean())
    for percent in (50, 95, 99):
        exact_us = np.percentile(everything, percent, method="inverted_cdf") / 1000
        assert group[f"p{percent}_us"] == pytest.approx(exact_us, rel=0.022)


def test_groups_are_by_version_and_device_type(api, model):
    for version, device_type, kernels in (
        (1, "Pi 5", "neon"),
        (1, "Pi 5", "portable"),
        (2, "Pi 5", "neon"),
        (1, "iPhone17,1", "neon"),
    ):
        labels = {"version": version, "device_type": device_type, "kernel_target": kernels}
        api.post("/v1/telemetry", json=telemetry_batch(model, [1000], **labels))
    assert [
        (group["version"], group["device_type"], group["frames"], group["kernel_targets"])
        for group in summary(api, model)
    ] == [
        (1, "Pi 5", 2, ["neon", "portable"]),
        (1, "iPhone17,1", 1, ["neon"]),
        (2, "Pi 5", 1, ["neon"]),
    ]


def test_simultaneous_and_repeated_batches_count_once_each(api, model):
    batches = [telemetry_batch(model, [1000, 2000]) for _ in range(20)]
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda batch: api.post("/v1/telemetry", json=batch).json(), batches * 2)
    assert Counter(answer["duplicate"] for answer in answers) == {False: 20, True: 20}
    assert summary(api, model)[0]["frames"] == 40


@pytest.mark.parametrize("total_ns", [0, 2**64 - 1])
def test_a_total_cannot_contradict_its_buckets(api, model, total_ns):
    batch = telemetry_batch(model, [100_000] * 10)
    batch["frame"]["total_ns"] = total_ns
    api.post("/v1/telemetry", json=batch)
    assert summary(api, model)[0]["fps"] == pytest.approx(10_000, rel=0.05)


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"version": 9}, 404, "no version 9"),
        ({"id": ""}, 422, "body.id"),
        ({"device_type": "x" * 65}, 422, "body.device_type"),
        ({"device_type": "two\nlines"}, 422, "body.device_type"),
        ({"pixels": [1]}, 422, "body.pixels"),
        ({"frame": {"total_ns": 1, "buckets": {}}}, 422, "body.frame.buckets"),
        ({"frame": {"total_ns": 1, "buckets": {"576": 1}}}, 422, "less than 576"),
        ({"frame": {"total_ns": 1, "buckets": {"5": -1}}}, 422, "body.frame.buckets.5"),
        ({"frame": {"total_ns": 1, "buckets": {"5": 10**13}}}, 422, "body.frame.buckets.5"),
        ({"frame": {"total_ns": -1, "buckets": {"5": 1}}}, 422, "body.frame.total_ns"),
    ],
)
def test_a_bad_batch_counts_nothing(api, model, change, status, cause):
    response = api.post("/v1/telemetry", json=telemetry_batch(model, [1000], **change))
    assert cause in refusal(response, status)
    assert summary(api, model) == []


def test_made_up_labels_share_one_group_past_the_limit(start_server):
    server = start_server(max_label_sets=2)
    model = server.publish(b"first")
    with server.http() as api:
        for device_type in "abcdea":
            api.post("/v1/telemetry", json=telemetry_batch(model, [1000], device_type=device_type))
        frames = {group["device_type"]: group["frames"] for group in summary(api, model)}
    assert frames == {"a": 2, "b": 1, "other": 3}
