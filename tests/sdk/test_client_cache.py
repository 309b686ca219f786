import hashlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import scralign
from tests.server_fixtures import unique_name

GOOD = {"model": "face", "version": 1, "sha256": hashlib.sha256(b"ok").hexdigest(), "size_bytes": 2}


@pytest.fixture
def impostor(tmp_path):
    """A client, and the (status, body) with which its server answers look-ups and downloads."""
    answers = {"lookup": (200, json.dumps(GOOD).encode()), "file": (200, b"ok")}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answers["file" if self.path.endswith("/file") else "lookup"]
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        with scralign.Client(f"http://127.0.0.1:{http.server_port}", cache_dir=tmp_path) as client:
            yield client, answers
        http.shutdown()


def test_files_are_named_by_hash_and_follow_the_channel(server, admin):
    model = server.publish(b"first", b"second")
    first = admin.pull(model)
    assert first.name == f"{hashlib.sha256(b'first').hexdigest()}.scrm"
    admin.promote(model, 2)
    assert admin.pull(model).read_bytes() == b"second"
    assert first.read_bytes() == b"first"


def test_a_good_file_is_kept_and_a_damaged_one_replaced(impostor):
    client, answers = impostor
    path = client.pull("face")
    path.write_bytes(b"no")
    assert client.pull("face").read_bytes() == b"ok"
    answers["file"] = (404, b"")
    assert client.pull("face") == path


def test_simultaneous_pulls_agree(server, admin):
    content = unique_name().encode() * 100_000
    with ThreadPoolExecutor(6) as pool:
        [path] = set(pool.map(admin.pull, [server.publish(content)] * 6))
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("content", [b"no", b"o", b"ok and more"])
def test_a_wrong_download_is_discarded(impostor, tmp_path, content):
    client, answers = impostor
    answers["file"] = (200, content)
    with pytest.raises(scralign.IntegrityError, match="face@1"):
        client.pull("face")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_an_answer_cannot_choose_a_path(impostor):
    client, answers = impostor
    answers["lookup"] = (200, json.dumps({**GOOD, "sha256": "../outside"}).encode())
    with pytest.raises(scralign.ServiceError, match="not the description"):
        client.pull("face")


@pytest.mark.parametrize("answer", [(503, b"down"), (500, b""), (429, b""), (200, b"<p>Sign in")])
def test_falls_back_when_no_usable_answer_comes(impostor, answer):
    client, answers = impostor
    path = client.pull("face")
    answers["lookup"] = answer
    assert client.pull("face") == path


def test_offline_a_name_means_what_it_last_meant(start_server, caplog):
    stopped = start_server()
    model = stopped.publish(b"first", b"second")
    with stopped.client() as client:
        client.pull(model)
        client.promote(model, 2)
        path = client.pull(model)
    stopped.stop()
    with stopped.client() as client:
        assert client.pull(f"{model}@stable") == path
        assert f"using the cached {model}@2" in caplog.text
        assert client.pull(f"{model}@1").read_bytes() == b"first"
        with pytest.raises(scralign.UnreachableError, match="beta is not in the cache"):
            client.pull(f"{model}@beta")
        path.write_bytes(b"damaged")
        with pytest.raises(scralign.UnreachableError):
            client.pull(model)


def test_a_silent_service_times_out_and_gets_no_other_services_model(server, admin, tmp_path):
    model = server.publish(b"first")
    admin.pull(model)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        client = scralign.Client(url, cache_dir=tmp_path / "cache", timeout=0.05)
        with client, pytest.raises(scralign.UnreachableError, match="timed out"):
            client.pull(model)


def test_says_when_the_cache_cannot_be_written(server, tmp_path):
    (tmp_path / "file").touch()
    client = server.client(cache_dir=tmp_path / "file")
    with client, pytest.raises(scralign.InputError, match="SCRALIGN_CACHE_DIR"):
        client.pull(server.publish(b"first"))
