"""Bad releases meet a fleet of real processes, each with its own cache."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from scralign_service.models.releases import percentile
from tests.sdk import model_variants
from tests.sdk.devices import environment, failures, frames
from tests.support.server_fixtures import PATIENCE_SECONDS, wait_until

FLEET_SIZE, QUORUM = 7, 3
BROKEN, SLOW = 2, 3


def installation_ids(model):
    """A roll-out to 10% picks the first three for one bad version, and the next for the other."""
    wanted = [(True, False)] * QUORUM + [(False, True)] * QUORUM + [(False, False)]
    candidates = (f"{number:032x}" for number in range(10**6))

    def picked(installation):
        return tuple(percentile(model, version, installation) < 10 for version in (BROKEN, SLOW))

    return [next(each for each in candidates if picked(each) == picks) for picks in wanted]


@pytest.fixture
def model(server):
    variants = (model_variants.good, model_variants.miscalculating, model_variants.slow)
    return server.publish(*(variant() for variant in variants))


@pytest.fixture
def fleet(server, admin, model, portrait, tmp_path):
    np.save(tmp_path / "face.npy", portrait)
    settings = {
        "token": admin.create_device_token("fleet", model)["token"],
        "public_key": admin.signing_key(),
        "device_type": "Kiosk",
    }
    program = [sys.executable, "-P", Path(__file__).with_name("fleet_device.py")]
    devices = []
    for installation in installation_ids(model):
        (cache := tmp_path / installation).mkdir()
        (cache / "installation").write_text(installation)
        device = subprocess.Popen(
            [*program, model, tmp_path / "face.npy"],
            env=environment(server, cache_dir=cache, **settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        devices.append(device)

    def switch_off():
        for device in devices:
            device.kill()
            device.wait()

    watchdog = threading.Timer(PATIENCE_SECONDS, switch_off)  # ends a read that would hang
    watchdog.start()
    yield devices
    watchdog.cancel()
    switch_off()


def test_bad_models_reach_a_few_are_flagged_and_roll_back_without_a_dropped_frame(
    admin, model, fleet
):
    def flagged():
        return {(flag["version"], flag["reason"]) for flag in admin.flags(model)}

    def timed():
        return [each for each in admin.slowest_devices(model) if each["latest"]["frames"] >= 300]

    assert [device.stdout.readline() for device in fleet] == ["1\n"] * FLEET_SIZE
    wait_until(lambda: len(timed()) == FLEET_SIZE)
    assert flagged() == set()

    admin.promote(model, BROKEN, percent=10, halt_on_regression=False)
    wait_until(lambda: (BROKEN, "fails_to_load") in flagged())
    assert admin.roll_back(model, from_version=BROKEN)["rollout"] is None

    # This one loads, so only the fleet's timings can give it away, and the service halts it.
    admin.promote(model, SLOW, percent=10)
    trial = fleet[QUORUM:-1]
    assert [device.stdout.readline() for device in trial] == [f"{SLOW}\n"] * QUORUM
    wait_until(lambda: (SLOW, "slower") in flagged())
    assert [device.stdout.readline() for device in trial] == ["1\n"] * QUORUM
    actions = [event["action"] for event in admin.channel_history(model)]
    assert actions[:4] == ["halt", "stage", "rollback", "stage"]

    seen = [json.loads(device.communicate(timeout=PATIENCE_SECONDS)[0]) for device in fleet]
    assert [device.returncode for device in fleet] == [0] * FLEET_SIZE
    assert [each["dropped"] for each in seen] == [0] * FLEET_SIZE
    assert [each["versions"] for each in seen] == [[1]] * QUORUM + [[1, SLOW, 1]] * QUORUM + [[1]]
    assert sum(frames(admin, model).values()) == sum(each["frames"] for each in seen)
    assert failures(admin, model) == {(BROKEN, "load"): QUORUM}
