"""The Swift client pulls, verifies, caches and swaps models, against the real service."""

import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trustme

from tests.sdk import model_variants
from tests.sdk.devices import failures, frames
from tests.sdk.relay import FILE, LOOK_UP, Answer, answering, changing, cutting_at, down, in_turn
from tests.support.programs import absent, needs
from tests.support.server_fixtures import ADMIN_TOKEN, wait_until
from tests.swift.outside_package import SwiftError, picture

OFTEN = 0.03


def refused(pattern):
    return pytest.raises(SwiftError, match=pattern)


def ranges(relay):
    return [request.headers.get("Range") for request in relay.seen(FILE)]


def test_signed_models_are_pulled_once_and_serve_offline(connect, relay, admin, model):
    admin.promote(model, 2, "beta")
    for relay.faults[""] in (None, down):
        device = connect()
        for selector, version in {"stable": 1, "beta": 2, "2": 2}.items():
            path = Path(device.pull(f"{model}@{selector}"))
            assert path.read_bytes() == model_variants.good(version)
            assert device.aligner(f"{model}@{selector}") == version
    assert len(relay.seen(FILE)) == 2
    assert device.aligner(f"{model}@1") == 1
    with refused("unreachable"):
        device.aligner(f"{model}@other")


def test_python_and_swift_share_a_cache(connect, relay, admin, model):
    admin.promote(model, 2, "beta")
    with relay.client(public_key=admin.signing_key()) as python:
        python.aligner(model)
        device = connect()
        device.aligner(f"{model}@beta")
        relay.faults[""] = down
        assert (device.aligner(model), python.aligner(f"{model}@beta").version) == (1, 2)
        assert device.installation == python.installation


def test_processes_that_start_together_download_once(connect, relay, model):
    with ThreadPoolExecutor() as pool:
        devices = list(pool.map(lambda _: connect(), range(4)))
        assert list(pool.map(lambda device: device.aligner(model), devices)) == [1] * 4
    assert len(relay.seen(FILE)) == len({device.installation for device in devices}) == 1


@pytest.mark.parametrize(
    "fault",
    [
        answering(200, b"<html>Sign in to this network</html>"),
        answering(200, bytes(5 << 20)),
        answering(404, b"no such backend"),
        answering(503),
        answering(307, Location="/elsewhere"),
    ],
)
def test_what_is_not_the_service_counts_as_an_outage(connect, relay, model, fault):
    connect().aligner(model)
    relay.faults[""] = fault
    device = connect()
    assert device.aligner(model) == 1
    with refused("unreachable"):
        device.update()
    assert not relay.seen("elsewhere")


def test_the_services_own_refusal_is_thrown_despite_the_cache(connect, model):
    device = connect()
    device.aligner(model)
    with refused("access"):
        connect(token="revoked").aligner(model)
    with refused("notFound.*nightly"):
        device.aligner(f"{model}@nightly")
    device.close()
    with refused("input.*closed"):
        device.pull(model)


@pytest.mark.parametrize("hangs_at", [LOOK_UP, FILE])
def test_starts_from_the_cache_while_the_service_hangs(connect, relay, admin, model, hangs_at):
    connect().aligner(model)
    admin.promote(model, 2)
    relay.faults[hangs_at] = relay.hanging
    device = connect(start_timeout=0.05)
    assert device.aligner(model) == 1
    relay.unblocked.set()
    wait_until(lambda: device.version(model) == 2)


def test_pull_uses_the_cache_while_the_service_hangs(connect, relay, admin, model):
    path = connect().pull(model)
    admin.promote(model, 2)
    relay.faults[LOOK_UP] = relay.hanging
    assert connect(start_timeout=0.05).pull(model) == path


@pytest.mark.parametrize("damage", [None, b"power cut"])
def test_a_broken_download_resumes_after_a_restart(connect, relay, model, damage):
    relay.faults[FILE] = in_turn(cutting_at(500_000), down)
    with refused("unreachable"):
        connect().pull(model)
    [partial] = [file for file in (relay.cache_dir / "partial").iterdir() if not file.suffix]
    assert partial.read_bytes() == model_variants.good(1)[:500_000]
    if damage:
        partial.write_bytes(damage.ljust(500_000))
    relay.faults.clear()
    relay.requests.clear()
    assert Path(connect().pull(model)).read_bytes() == model_variants.good(1)
    assert ranges(relay) == ["bytes=500000-"] + [None] * bool(damage)


def test_a_download_starts_over_if_its_range_is_ignored(connect, relay, model):
    relay.faults[FILE] = in_turn(cutting_at(500_000), answering(200, model_variants.good(1)))
    assert connect().aligner(model) == 1
    assert ranges(relay) == [None, "bytes=500000-"]


@pytest.mark.parametrize("spoil", [lambda body: body[::-1], lambda body: 2 * body])
def test_a_wrong_download_replaces_nothing_and_is_reported_once(
    connect, relay, admin, model, spoil
):
    device = connect()
    device.aligner(model)
    admin.promote(model, 2)
    relay.faults[FILE] = lambda request, forward: Answer(200, spoil(forward(request).body))
    for _ in range(2):
        with refused("integrity.*SHA-256"):
            device.update()
    assert device.version(model) == len(list((relay.cache_dir / "blobs").iterdir())) == 1
    relay.faults.clear()
    device.update()
    device.flush()
    assert (device.version(model), failures(admin, model)) == (2, {(2, "download"): 1})


def test_tampered_and_borrowed_answers_are_refused(connect, relay, api, admin, model):
    admin.promote(model, 2, "beta")
    device = connect()
    borrowed = [
        answering(200, api.get(f"/v1/models/{model}/{path}").content)
        for path in (
            f"channels/beta?installation={device.installation}",
            f"versions/2?installation={device.installation}",
            f"channels/stable?installation={'0' * 32}",
        )
    ]
    tampered = [changing(version=2), changing(sequence=2**62), changing(signature=None)]
    for relay.faults[LOOK_UP] in tampered + borrowed:
        with refused("integrity.*signed"):
            device.aligner(model)
    assert not relay.seen(FILE)


def test_a_replay_is_refused_after_a_restart_but_a_rollback_is_not(
    connect, relay, api, admin, model
):
    device = connect()
    old = api.get(f"/v1/models/{model}/channels/stable?installation={device.installation}")
    admin.promote(model, 2)
    device.aligner(model)
    relay.faults[LOOK_UP] = answering(200, old.content)
    restarted = connect()
    assert restarted.aligner(model) == 2
    with refused("integrity.*replayed"):
        restarted.update()
    relay.faults.clear()
    admin.roll_back(model)
    restarted.update()
    assert restarted.version(model) == 1


def test_a_lie_told_to_an_app_without_the_key_stays_there(connect, relay, api, admin, model):
    admin.promote(model, 2, "beta")
    relay.faults[LOOK_UP] = answering(200, api.get(f"/v1/models/{model}/versions/2").content)
    assert connect(public_key=None).aligner(model) == 2
    relay.faults[LOOK_UP] = down
    with refused("unreachable"):
        connect().aligner(model)


def test_updates_swap_in_between_the_frames_of_a_video(connect, admin, model, portrait):
    device = connect(update_interval=OFTEN, telemetry_interval=OFTEN)
    device.aligner(model)
    count = itertools.count()

    def track():
        faces = device.track(picture=picture(portrait), timestamp=next(count) / 30)
        assert [face["id"] for face in faces] == [1]
        return device.version(model)

    for version in (2, 1, 2):
        admin.promote(model, version)
        wait_until(lambda version=version: track() == version)
        track()
    device.flush()
    assert frames(admin, model).keys() == {1, 2}
    assert sum(frames(admin, model).values()) == next(count)


@pytest.mark.parametrize("bad", [model_variants.miscalculating, lambda: b"not a model"])
def test_a_bad_model_is_dropped_for_good_and_reported_once(connect, server, relay, admin, bad):
    model = server.publish(model_variants.good(1), bad(), model_variants.good(3))
    device = connect()
    device.aligner(model)
    admin.promote(model, 2)
    with refused("model.*dropped"):
        device.update()
    for relay.faults[LOOK_UP] in (down, None):
        restarted = connect(update_interval=OFTEN)
        assert restarted.aligner(model) == device.version(model) == 1
    restarted.flush()
    assert (failures(admin, model), len(relay.seen(FILE))) == ({(2, "load"): 1}, 2)
    admin.promote(model, 3)
    wait_until(lambda: restarted.version(model) == 3)


@pytest.mark.parametrize("other", [model_variants.with_69_points, model_variants.without_detector])
def test_an_incompatible_model_waits_for_the_next_start(connect, server, admin, other):
    model = server.publish(model_variants.good(1), other())
    device = connect()
    device.aligner(model)
    admin.promote(model, 2)
    with refused("model.*new client"):
        device.update()
    device.flush()
    assert (device.version(model), failures(admin, model)) == (1, {(2, "incompatible"): 1})
    assert connect().aligner(model) == 2


def test_a_new_device_in_a_bad_roll_out_runs_the_main_version(connect, server, relay, api, admin):
    model = server.publish(model_variants.good(1), model_variants.miscalculating())
    admin.promote(model, 2, percent=50)
    path = f"/v1/models/{model}/channels/stable?installation="
    ids = (f"{number:032x}" for number in itertools.count())
    picked = next(each for each in ids if api.get(path + each).json()["version"] == 2)
    relay.cache_dir.mkdir()
    (relay.cache_dir / "installation").write_text(picked)
    device = connect()
    assert device.aligner(model) == 1
    device.flush()
    assert failures(admin, model) == {(2, "load"): 1}


def test_tls_needs_the_private_ca_in_the_systems_store(connect, start_server, tmp_path):
    authority, certificate, store = trustme.CA(), tmp_path / "server.pem", tmp_path / "store"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    store.mkdir()
    authority.cert_pem.write_to_path(store / "ca-certificates.crt")
    server = start_server(tls_cert=certificate, tls_key=certificate, run_worker=False)
    model = server.publish(model_variants.good(1))
    options = {"url": server.url, "token": ADMIN_TOKEN, "public_key": None}
    with refused("unreachable.*certificate"):
        connect(**options).aligner(model)
    # URLSession reads only the system's store, so this one process is shown another.
    in_namespace = [needs("unshare"), "--mount", "--map-root-user", "sh", "-c"]
    if subprocess.run([*in_namespace, "true"]).returncode:
        absent("the right to make a mount namespace")
    trusting = connect(
        *in_namespace, 'mount --bind "$0" /etc/ssl/certs && exec "$1"', store, **options
    )
    assert trusting.aligner(model) == 1
