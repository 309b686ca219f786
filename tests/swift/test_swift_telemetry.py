"""The Swift client's telemetry, against the real service."""

import json
import re

import pytest

import scralign
from tests.sdk.devices import at_82_degrees, frames
from tests.sdk.relay import TELEMETRY, down
from tests.support.server_fixtures import wait_until
from tests.swift.outside_package import SwiftError, run_frames


@pytest.fixture
def device(connect, model):
    device = connect()
    device.aligner(model)
    return device


def test_a_batch_names_the_device_and_the_runtime(connect, relay, admin, model, tmp_path):
    device = connect(*at_82_degrees(tmp_path))
    device.aligner(model)
    run_frames(device, 3)
    device.flush()
    [request] = relay.seen(TELEMETRY)
    batch = json.loads(request.content)
    expected = {
        "model": model,
        "version": 1,
        "device_type": "Swift test",
        "installation": device.installation,
        "runtime_version": scralign.__version__,
        "kernel_target": scralign.kernel_target(),
        "thermal_state": "serious",
        "optimised": True,
        "simulated": False,
    }
    assert {name: batch[name] for name in expected} == expected
    assert re.fullmatch(r"\w+ \d+\.\d+", batch["os"])
    assert int(request.headers["Scralign-Sent-At"]) >= batch["recorded_at"]
    assert frames(admin, model) == {1: 3}


def test_batches_go_by_themselves_and_at_close(connect, device, admin, model):
    run_frames(device, 2)
    device.close()
    run_frames(device, 1)
    assert frames(admin, model) == {1: 2}
    busy = connect(telemetry_interval=0.03)
    busy.aligner(model)
    run_frames(busy, 3)
    wait_until(lambda: frames(admin, model) == {1: 5})


def test_closing_offline_leaves_batches_that_python_can_send(device, relay, admin, model):
    run_frames(device, 2)
    relay.faults[""] = down
    device.close()
    relay.faults.clear()
    with relay.client() as python:
        python.flush()
    assert frames(admin, model) == {1: 2}


def test_a_damaged_batch_does_not_hold_up_the_rest(device, relay, admin, model):
    run_frames(device, 1)
    device.flush()
    [spool] = relay.cache_dir.glob(f"spool/*/{model}")
    (spool / "0-empty.json").write_bytes(b"")
    (spool / "1-cut.json").write_bytes(b'{"id": ')
    run_frames(device, 1)
    device.flush()
    assert frames(admin, model) == {1: 2}
    assert [file.name for file in spool.iterdir()] == ["lock"]


def test_a_cache_that_cannot_be_written_stops_nothing(connect, relay, admin, model):
    relay.cache_dir.write_text("a file where the folder should be")
    device = connect()
    assert device.aligner(model) == 1
    run_frames(device, 2)
    device.flush()
    assert frames(admin, model) == {1: 2}
    with pytest.raises(SwiftError, match=r"input.*cannot be written"):
        device.pull(model)


def test_switched_off_nothing_is_kept_or_sent(connect, relay, model):
    device = connect(telemetry=False)
    device.aligner(model)
    run_frames(device, 2)
    device.flush()
    device.close()
    assert device.installation is None
    assert {request.method for request in relay.requests} == {"GET"}
    assert not any("installation" in request.url.params for request in relay.requests)
    assert not {"installation", "spool"} & {file.name for file in relay.cache_dir.iterdir()}
