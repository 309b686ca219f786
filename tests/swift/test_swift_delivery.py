"""The Swift client pulls, verifies, caches and swaps models, against the real service."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trustme

from tests.sdk import model_variants
from tests.sdk.devices import frames, seeing
from tests.sdk.relay import FILE, LOOK_UP, answering, as_the_file, cutting_at, down, in_turn
from tests.sdk.scenarios import OTHER_KEY
from tests.support.server_fixtures import ADMIN_TOKEN, wait_until
from tests.swift.outside_package import SwiftError, picture

OFTEN = 0.03


def refused(pattern):
    return pytest.raises(SwiftError, match=pattern)


def ranges(relay):
    return [request.headers.get("Range") for request in relay.seen(FILE)]


def test_an_endless_answer_is_an_outage_and_a_closed_client_an_error(connect, relay, model):
    relay.faults[""] = answering(200, bytes(5 << 20))
    device = connect()
    with refused("unreachable"):
        device.pull(model)
    device.close()
    with refused("input.*closed"):
        device.pull(model)


def test_redirects_do_not_crash_the_app(connect, relay, model):
    relay.faults[""] = answering(307, Location="/elsewhere")
    device = connect()
    for _ in range(500):
        with refused("unreachable.*redirect"):
            device.pull(model)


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
    relay.faults[FILE] = in_turn(cutting_at(500_000), as_the_file(model_variants.good(1)))
    assert connect().aligner(model) == 1
    assert ranges(relay) == [None, "bytes=500000-"]


def test_another_key_does_not_trust_the_cache(connect, relay, model):
    connect().aligner(model)
    relay.faults[LOOK_UP] = down
    with refused("unreachable"):
        connect(public_key=OTHER_KEY).aligner(model)


def test_a_version_asked_for_by_number_outlasts_pruning(connect, server, admin):
    model = server.publish(b"1", b"2", b"3", b"4", b"5", b"6")
    device = connect()
    device.pull(f"{model}@1")
    paths = []
    for version in range(1, 7):
        admin.promote(model, version)
        paths.append(Path(device.pull(model)))
    assert [path.read_text() for path in paths if path.exists()] == ["1", "4", "5", "6"]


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
    trusting = connect(*seeing(store, at="/etc/ssl/certs"), **options)
    assert trusting.aligner(model) == 1
