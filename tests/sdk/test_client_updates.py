import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import scralign
from scralign._device.periodic import PeriodicTask
from tests.runtime.tiny_models import tiny_model
from tests.sdk import model_variants
from tests.sdk.devices import frames, run_frames
from tests.sdk.relay import FILE, LOOK_UP
from tests.support.server_fixtures import wait_until

OFTEN = 0.03


def test_updates_swap_in_under_running_trackers(relay, admin, model, portrait):
    done = threading.Event()

    def track(aligner):
        tracker, ids = scralign.Tracker(aligner), []
        while not done.wait(0.002):
            ids.append([face.id for face in tracker.update(portrait, len(ids) / 30)])
        return ids

    with relay.client(update_interval=OFTEN) as client, ThreadPoolExecutor(2) as pool:
        aligner, pinned = client.aligner(model), client.aligner(f"{model}@1")
        running = [pool.submit(track, aligner) for _ in range(2)]
        try:
            for version in (2, 1, 2):
                admin.promote(model, version)
                wait_until(lambda version=version: aligner.version == version)
                assert aligner.metadata["label"] == version
        finally:
            done.set()
        ids = [each for future in running for each in future.result()]
        assert client.aligner(model) is aligner
    assert ids == [[1]] * len(ids)
    assert sum(frames(admin, model).values()) == len(ids)
    assert pinned.version == 1


def test_without_updates_an_aligner_keeps_its_version(relay, admin, model):
    with relay.client(update_interval=None) as client:
        first = client.aligner(model)
        assert client.aligner(model) is first
        admin.promote(model, 2)
        assert (client.aligner(model).version, first.version) == (2, 1)


@pytest.mark.parametrize("hangs_at", [LOOK_UP, FILE])
def test_starts_from_the_cache_while_the_service_hangs(relay, admin, model, hangs_at, caplog):
    with relay.client() as client:
        client.aligner(model)
    admin.promote(model, 2)
    relay.faults[hangs_at] = relay.hanging
    with relay.client(start_timeout=0.05) as client:
        aligner = client.aligner(model)
        assert aligner.version == 1
        assert f"using the cached {model}@1, since the service took over 0.05 s" in caplog.text
        relay.unblocked.set()
        wait_until(lambda: aligner.version == 2)


def test_a_new_runtime_tries_a_dropped_model_again(server, relay, monkeypatch):
    model = server.publish(model_variants.miscalculating())
    for version in ("0.2.0", "0.2.0", "9.0.0"):
        monkeypatch.setattr(scralign, "__version__", version)
        with relay.client() as client, pytest.raises(scralign.ModelError, match="known"):
            client.aligner(model)
    assert len(relay.seen("/v1/telemetry")) == 2


def test_asking_again_gives_a_version_that_was_not_swapped_in(server, relay, admin):
    model = server.publish(model_variants.good(), tiny_model())
    with relay.client() as client:
        aligner = client.aligner(model)
        admin.promote(model, 2)
        assert (client.aligner(model).version, aligner.version) == (2, 1)


def test_a_refusal_stops_a_start_but_not_a_running_aligner(relay, admin, model, caplog):
    token = admin.create_device_token("kiosks", model)
    with relay.client(token["token"], update_interval=OFTEN) as client:
        aligner = client.aligner(model)
        admin.revoke_token(token["id"])
        wait_until(lambda: f"could not update {model}@stable" in caplog.text)
        run_frames(aligner, 1)
        with pytest.raises(scralign.AccessError):
            client.aligner(model)


def test_closing_ends_the_threads(relay, model):
    before = set(threading.enumerate())
    with relay.client() as client:
        aligner = client.aligner(model)
        started = [each for each in set(threading.enumerate()) - before if each.name == "scralign"]
    assert len(started) == 2
    wait_until(lambda: not any(thread.is_alive() for thread in started))
    run_frames(aligner, 1)
    with pytest.raises(scralign.InputError, match="closed"):
        client.aligner(model)


def test_failures_double_the_wait_up_to_a_limit_and_a_success_ends_it():
    intervals, runs = itertools.count(1), []
    now = 0

    def tick():
        nonlocal now
        now = next(intervals)

    def work():
        runs.append(now)
        if len(runs) <= 5:
            raise scralign.UnreachableError("down")

    task = PeriodicTask("test", work, prepare=tick)
    task.repeat(0.001)
    wait_until(lambda: len(runs) >= 8)
    task.stop()
    assert [later - run for run, later in itertools.pairwise(runs[:8])] == [2, 4, 8, 16, 16, 1, 1]
