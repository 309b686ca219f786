import socket
import stat
import subprocess
import sys
from types import SimpleNamespace

import pytest

import scralign_service.app  # noqa: F401  (defines every table)
from scralign_service.logs import announce
from scralign_service.settings import Settings
from tests.support.server_fixtures import ADMIN_TOKEN, PATIENCE_SECONDS, refusal, serve_invocation


def failed_start(data_dir, *options, **settings):
    invocation = serve_invocation(data_dir, *options, **settings)
    result = subprocess.run(**invocation, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    return " ".join(result.stderr.split())


def test_listens_on_loopback_and_never_prints_the_token(server):
    assert server.url.startswith("http://127.0.0.1:")
    assert ADMIN_TOKEN not in server.log.read_text()
    with server.http(token=None) as anyone:
        assert anyone.get("/healthz").json() == {"status": "ok"}


def test_generates_a_private_token_and_keeps_it(start_server):
    server = start_server(admin_token="")
    file = server.data_dir / "admin-token"
    token = file.read_text()
    assert len(token) >= 40
    assert token not in server.log.read_text()
    for private in (file, *server.data_dir.glob("service.sqlite*")):
        assert stat.S_IMODE(private.stat().st_mode) == 0o600
    assert stat.S_IMODE(server.data_dir.stat().st_mode) == 0o700
    assert server.stop() == 0
    server.start()
    assert server.client(token).models() == []


def test_refuses_a_data_folder_in_use(server):
    assert "another service is using" in failed_start(server.data_dir, "--port", "0")


def test_refuses_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"cannot listen on 127.0.0.1 port {port}" in failed_start(tmp_path, "--port", port)


def test_refuses_a_bad_setting_without_showing_it(tmp_path):
    message = failed_start(tmp_path, "--port", "0", admin_token="two words")
    assert "admin_token: must be printable" in message
    assert "two words" not in message


def test_a_short_token_is_for_loopback_only():
    assert Settings(admin_token="short").host == "127.0.0.1"
    with pytest.raises(ValueError, match="at least 16 characters"):
        Settings(admin_token="short", host="0.0.0.0")


def test_the_command_imports_nothing_heavy():
    code = "import sys, scralign_service.cli.serve; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "sqlalchemy", "dbos", "cv2"} & set(modules)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 422, "JSON decode error"),
        (b"[]", 422, "body: Input should be"),
        (b"\xff\xfe\xfd", 400, "parsing the body"),
        (b"[" * 100_000, 400, "parsing the body"),
        (b'{"name": "x", "\\ud800": 1}', 422, "body"),
        (b'{"name": NaN}', 422, "body.name"),
        (b" " * 300_000, 413, "limit of 262,144 bytes"),
    ],
    ids=["cut", "list", "binary", "nested", "surrogate", "nan", "large"],
)
def test_a_bad_body_is_a_problem(api, body, status, cause):
    response = api.post("/v1/tokens", content=body, headers={"Content-Type": "application/json"})
    assert cause in refusal(response, status)


def test_the_limit_holds_for_a_body_of_unstated_length(api):
    assert "limit" in refusal(api.post("/v1/tokens", content=iter([b" " * 100_000] * 3)), 413)


def test_headers_without_end_are_refused(server):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: " + b"a" * 2**16)
        assert b"limit of 65,536 bytes" in connection.recv(1000)


def test_an_unknown_path_is_a_problem(api):
    refusal(api.get("/v1/nothing"), 404)


def test_no_log_record_can_split_an_announced_line(monkeypatch):
    writes = []
    monkeypatch.setattr(sys, "stdout", SimpleNamespace(write=writes.append, flush=lambda: None))
    announce("Service: one\nDashboard: two")
    assert writes == ["Service: one\nDashboard: two\n"]
