"""Clients that are silent, slow or many, against a real server on loopback."""

import asyncio
import errno
import resource
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from functools import partial

import psutil
import pytest
import trustme
from fastapi import HTTPException

from scralign_service.http.body_limit import DEFAULT_LIMIT_BYTES, SHARED_BUDGET_BYTES, BodyLimit
from scralign_service.http.problems import render_problem
from tests.support.job_control import submit, upload_folder, wait_for_state
from tests.support.server_fixtures import ADMIN_TOKEN, Server
from tests.support.stores import PATIENCE_SECONDS, wait_until

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"
LOGIN = (
    b"POST /dashboard/login HTTP/1.1\r\nHost: a\r\nContent-Length: 20000\r\n"
    b"Content-Type: application/x-www-form-urlencoded\r\n\r\n"
)


@pytest.fixture(scope="module", params=["plain", "tls"])
def impatient(request, tmp_path_factory):
    folder, tls = tmp_path_factory.mktemp("server"), {}
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if request.param == "tls":
        authority, pem = trustme.CA(), folder / "server.pem"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        authority.configure_trust(trust)
        tls = {"tls_cert": pem, "tls_key": pem}
    with closing(Server(folder, client_timeout_seconds=1, run_worker=False, **tls)) as server:
        server.wrap = partial(trust.wrap_socket, server_hostname="127.0.0.1") if tls else None
        yield server
        assert server.stop() == 0
        assert "Traceback" not in server.log.read_text()


def connect(server, first_bytes=b"", handshake=True):
    connection = socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS)
    if handshake and getattr(server, "wrap", None):
        connection = server.wrap(connection)
    connection.sendall(first_bytes)
    return connection


def read_to_end(connection):
    received = bytearray()
    with connection, suppress(ConnectionError, ssl.SSLError):
        while chunk := connection.recv(2**20):
            received += chunk
    return received


def ask_health(connection):
    connection.sendall(HEALTH)
    received = b""
    while not received.endswith(b'"ok"}'):
        chunk = connection.recv(1000)
        assert chunk
        received += chunk


def test_stalled_clients_are_dropped_and_an_idle_one_is_kept(impatient):
    idle, blank_line = connect(impatient), connect(impatient)
    ask_health(idle), ask_health(blank_line)
    blank_line.sendall(b"\r\n")
    stalled = [connect(impatient, start) for start in (b"", HEALTH[:20], LOGIN, LOGIN + b"token")]
    for connection in (connect(impatient, handshake=False), blank_line, *stalled):
        assert read_to_end(connection) == b""

    # This one is dropped after more than the five seconds that uvicorn would keep the idle one.
    model = impatient.publish(bytes(2**25))
    request = f"GET /v1/models/{model}/versions/1/file HTTP/1.1\r\nHost: a\r\n"
    deaf = connect(impatient, f"{request}Authorization: Bearer {ADMIN_TOKEN}\r\n\r\n".encode())
    assert deaf.recv(12) == b"HTTP/1.1 200"
    held, address = psutil.Process(impatient.process.pid).net_connections, deaf.getsockname()
    wait_until(lambda: address not in [each.raddr for each in held()])
    assert len(read_to_end(deaf)) < 2**25
    with idle:
        ask_health(idle)


@pytest.mark.parametrize("start", [HEALTH[:-2] + b"Cookie: ", LOGIN], ids=["head", "body"])
def test_a_trickle_keeps_no_connection(impatient, start):
    def trickle(connection):
        for _ in range(300):
            connection.sendall(b"a")
            time.sleep(0.1)

    with connect(impatient, start) as connection, pytest.raises((ConnectionError, ssl.SSLError)):
        trickle(connection)


def test_a_slow_but_steady_body_is_read(impatient):
    with connect(impatient, LOGIN) as connection:
        for _ in range(20):
            connection.sendall(b"a" * 1000)
            time.sleep(0.1)
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_headers_and_pipelined_requests_are_counted(server):
    assert b"limit of 200 headers" in read_to_end(connect(server, HEALTH[:-2] + b"a: b\r\n" * 999))
    assert read_to_end(connect(server, HEALTH * 100)).startswith(b"HTTP/1.1 400")


def test_more_silent_connections_than_descriptors_harm_nobody(
    start_server, monkeypatch, drawn_folder
):
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (400, 400))
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", partial(subprocess.Popen, preexec_fn=few_files))
        server = start_server()
    with server.http() as api, ExitStack() as stack:
        job = submit(api, upload_folder(api, drawn_folder))
        for start in (b"", LOGIN) * 210:
            stack.enter_context(connect(server, start))
        with server.http() as newcomer:
            assert wait_for_state(newcomer, job)["attempt"] == 1
    assert "allows only 72 connections" in server.log.read_text()
    assert '"error"' not in server.log.read_text()


def test_large_bodies_share_a_budget_that_small_ones_do_not_need():
    async def read_and_wait(scope, receive, send):
        await receive()
        await asyncio.sleep(0)

    async def request(size):
        async def receive():
            return {"body": bytes(size)}

        try:
            await limited({"type": "http", "headers": []}, receive, None)
        except HTTPException as error:
            return error.status_code
        return 200

    async def flood():
        return await asyncio.gather(*map(request, [DEFAULT_LIMIT_BYTES] * 2 * fitting + [1000]))

    limited, fitting = BodyLimit(read_and_wait), SHARED_BUDGET_BYTES // DEFAULT_LIMIT_BYTES
    for _ in range(2):
        statuses = asyncio.run(flood())
        assert statuses[:fitting] + statuses[-2:] == [200] * fitting + [503, 200]


@pytest.mark.parametrize(
    "error", [MemoryError(), *(OSError(code, "") for code in (errno.EMFILE, errno.ENOMEM))]
)
def test_a_lack_of_descriptors_or_memory_is_an_outage(error):
    while_parsing = HTTPException(400)
    while_parsing.__cause__ = error
    for response in map(render_problem, (error, while_parsing)):
        assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
