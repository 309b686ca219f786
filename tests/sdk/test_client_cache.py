import hashlib
import json
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

import scralign
from tests.sdk import model_variants
from tests.sdk.relay import FILE, LOOK_UP, as_the_file, cutting_at, down, in_turn
from tests.support.server_fixtures import unique_name

CONTENT = bytes(range(250)) * 4


@pytest.fixture
def plain(server):
    """A version that is only ever pulled need not load."""
    return server.publish(CONTENT, b"second")


@pytest.fixture
def device(relay):
    with relay.client() as client:
        yield client


def ranges(relay):
    return [request.headers.get("Range") for request in relay.seen(FILE)]


def test_files_are_named_by_hash_and_follow_the_channel(admin, plain):
    first = admin.pull(plain)
    assert first.name == f"{hashlib.sha256(CONTENT).hexdigest()}.scrm"
    admin.promote(plain, 2)
    assert admin.pull(plain).read_bytes() == b"second"
    assert first.read_bytes() == CONTENT


def test_a_good_file_is_kept_and_a_damaged_one_replaced(relay, device, plain):
    path = device.pull(plain)
    assert (device.pull(plain), len(relay.seen(FILE))) == (path, 1)
    path.write_bytes(b"no")
    assert device.pull(plain).read_bytes() == CONTENT


def test_clients_that_share_a_cache_download_once_and_agree_on_their_id(server, relay):
    content = unique_name().encode() * 100_000
    model = server.publish(content)

    def pull(_):
        with relay.client() as client:
            return client.pull(model), client.installation

    with ThreadPoolExecutor(6) as pool:
        [(path, _)] = set(pool.map(pull, range(6)))
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]
    assert len(relay.seen(FILE)) == 1


def test_a_suspended_download_holds_no_one_up(relay, plain, monkeypatch):
    lock = relay.cache_dir / "partial" / f"{hashlib.sha256(CONTENT).hexdigest()}.lock"
    with FileLock(lock), relay.client() as client:
        monkeypatch.setattr("scralign._device.source.DOWNLOAD_LOCK_SECONDS", 0.01)
        assert client.pull(plain).read_bytes() == CONTENT


def test_a_download_goes_on_for_as_long_as_bytes_come(relay, device, plain):
    relay.faults[FILE] = cutting_at(400)
    assert device.pull(plain).read_bytes() == CONTENT
    assert ranges(relay) == [None, "bytes=400-", "bytes=800-"]


@pytest.mark.parametrize(
    ("meanwhile", "expected_ranges"),
    [
        ("nothing", ["bytes=400-"]),
        ("the part is damaged", ["bytes=400-", None]),
        ("ranges are ignored", ["bytes=400-"]),
    ],
)
def test_a_download_resumes_after_a_restart(relay, plain, meanwhile, expected_ranges):
    relay.faults[FILE] = in_turn(cutting_at(400), down)
    with relay.client() as client, pytest.raises(scralign.UnreachableError):
        client.pull(plain)
    assert not list(relay.cache_dir.rglob("*.scrm"))
    relay.faults.clear()
    relay.requests.clear()
    if meanwhile == "the part is damaged":
        (relay.cache_dir / "partial" / hashlib.sha256(CONTENT).hexdigest()).write_bytes(bytes(400))
    if meanwhile == "ranges are ignored":
        relay.faults[FILE] = as_the_file(CONTENT)
    with relay.client() as client:
        assert client.pull(plain).read_bytes() == CONTENT
    assert ranges(relay) == expected_ranges


@pytest.mark.parametrize("content", [CONTENT[::-1], CONTENT[:9], CONTENT * 2], ids=len)
def test_a_wrong_download_is_discarded(relay, device, plain, content):
    relay.faults[FILE] = as_the_file(content)
    with pytest.raises(scralign.IntegrityError, match=f"{plain}@1"):
        device.pull(plain)
    kept = [path for path in relay.cache_dir.rglob("*") if path.is_file() and path.stat().st_size]
    assert not [
        path for path in kept if path.parent.name in ("blobs", "partial") and path.suffix != ".lock"
    ]


def test_pull_does_not_wait_long_for_a_hanging_service_if_it_has_the_file(
    relay, device, plain, caplog
):
    path = device.pull(plain)
    relay.faults[LOOK_UP] = relay.hanging
    with relay.client(start_timeout=0.05) as hurried:
        assert hurried.pull(plain) == path
    assert "timed out" in caplog.text


def test_offline_a_name_means_what_it_last_meant(relay, admin, plain, caplog):
    with relay.client() as client:
        client.pull(plain)
        admin.promote(plain, 2)
        path = client.pull(plain)
    relay.faults[""] = down
    with relay.client() as client:
        assert client.pull(f"{plain}@stable") == path
        assert f"using the cached {plain}@2" in caplog.text
        assert client.pull(f"{plain}@1").read_bytes() == CONTENT
        for ask in (client.pull, client.aligner):
            with pytest.raises(scralign.UnreachableError, match="beta is not in the cache"):
                ask(f"{plain}@beta")
        path.write_bytes(b"damaged")
        with pytest.raises(scralign.UnreachableError):
            client.pull(plain)


def test_the_cache_of_release_0_1_opens(relay):
    content = model_variants.good()
    sha256 = hashlib.sha256(content).hexdigest()
    refs = relay.cache_dir / "refs" / hashlib.sha256(relay.url.encode()).hexdigest()[:16]
    ref = {"model": "face", "version": 3, "sha256": sha256, "size_bytes": len(content)}
    blob = relay.cache_dir / "blobs" / f"{sha256}.scrm"
    for path, data in ((blob, content), (refs / "face@stable.json", json.dumps(ref).encode())):
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
    relay.faults[""] = down
    with relay.client() as client:
        assert client.pull("face") == blob
        assert client.aligner("face").version == 3


def test_a_silent_service_times_out_and_gets_no_other_services_model(admin, plain, tmp_path):
    admin.pull(plain)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        client = scralign.Client(url, cache_dir=tmp_path / "cache", timeout=0.05)
        with client, pytest.raises(scralign.UnreachableError, match="timed out"):
            client.pull(plain)


def test_pruning_spares_channels_numbers_and_other_models(server, admin, device, plain):
    other = device.pull(plain)
    model = server.publish(*(b"%d" % number for number in range(1, 8)))
    device.pull(f"{model}@1")
    admin.promote(model, 2, "beta")
    device.pull(f"{model}@beta")
    paths = []
    for version in range(1, 8):
        admin.promote(model, version)
        paths.append(device.pull(model))
    assert [path.read_text() for path in paths if path.exists()] == ["1", "2", "5", "6", "7"]
    assert other.exists()


def test_pruning_keeps_the_last_used_of_those_asked_for_by_number(server, device):
    model = server.publish(*(b"%d" % number for number in range(1, 11)))
    paths = {number: device.pull(f"{model}@{number}") for number in [*range(1, 9), 1, 9, 10]}
    assert [number for number, path in paths.items() if not path.exists()] == [2, 3]


def test_pruning_takes_what_nothing_has_named_for_a_day(relay, device, plain):
    stale = [f"blobs/{'a' * 64}.scrm", f"partial/{'b' * 64}", "blobs/.0123.draft"]
    foreign, fresh = "blobs/mine.scrm", f"blobs/{'c' * 64}.scrm"
    for name in (*stale, foreign, fresh):
        (relay.cache_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (relay.cache_dir / name).touch()
        if name != fresh:
            os.utime(relay.cache_dir / name, (0, 0))
    device.pull(plain)
    left = [name for name in (*stale, foreign, fresh) if (relay.cache_dir / name).exists()]
    assert left == [foreign, fresh]


def test_the_cache_may_be_deleted_while_in_use(relay, device, plain):
    shutil.rmtree(device.pull(plain).parents[1])
    assert device.pull(plain).read_bytes() == CONTENT


def test_pull_says_when_the_cache_cannot_be_written(relay, device, plain):
    relay.cache_dir.touch()
    with pytest.raises(scralign.InputError, match="SCRALIGN_CACHE_DIR"):
        device.pull(plain)
