"""A loopback relay in front of a test's service, which fails or lies as a network can."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

import scralign
from tests.support.server_fixtures import ADMIN_TOKEN, PATIENCE_SECONDS

LOOK_UP, FILE, TELEMETRY = "/channels/", "/file", "/v1/telemetry"
KEPT_HEADERS = ("etag", "content-range", "content-type")


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: tuple = ()
    cut_at: int | None = None


def down(request, forward):
    """Like every fault, it takes the request and the means to pass it on, and gives an answer."""


def answering(status, body=b"", **headers):
    return lambda request, forward: Answer(status, body, tuple(headers.items()))


def as_the_file(content):
    return answering(200, content, **{"Content-Type": "application/octet-stream"})


def losing_the_answer(request, forward):
    forward(request)


def changing(**fields):
    def fault(request, forward):
        return Answer(200, json.dumps(json.loads(forward(request).body) | fields).encode())

    return fault


def cutting_at(size):
    def fault(request, forward):
        answer = forward(request)
        answer.cut_at = size
        return answer

    return fault


def in_turn(*faults):
    """The last one stays. None passes the request on."""
    waiting = list(faults)

    def fault(request, forward):
        current = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return current(request, forward) if current else forward(request)

    return fault


class Relay:
    def __init__(self, server, cache_dir):
        self.cache_dir = cache_dir
        self.faults = {}  # by a part of the path; "" matches every request
        self.requests = []
        self.unblocked = threading.Event()
        self._service = server.http(token=None)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01]).start()

    def close(self):
        self.unblocked.set()
        self._http.shutdown()
        self._http.server_close()

    def client(self, token=ADMIN_TOKEN, **options):
        patience = {"timeout": PATIENCE_SECONDS, "start_timeout": PATIENCE_SECONDS}
        options = {"cache_dir": self.cache_dir, **patience, **options}
        return scralign.Client(self.url, token, **options)

    def seen(self, part):
        return [request for request in self.requests if part in request.url.path]

    def hanging(self, request, forward):
        self.unblocked.wait(PATIENCE_SECONDS)
        return forward(request)

    def answer(self, request):
        fault = next((each for part, each in self.faults.items() if part in request.url.path), None)
        self.requests.append(request)
        return fault(request, self._forward) if fault else self._forward(request)

    def _forward(self, request):
        response = self._service.request(
            request.method, str(request.url), headers=request.headers, content=request.content
        )
        kept = [each for each in response.headers.items() if each[0] in KEPT_HEADERS]
        return Answer(response.status_code, response.content, tuple(kept))


def _handler_for(relay):
    class Handler(BaseHTTPRequestHandler):
        def pass_on(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = httpx.Request(
                self.command, self.path, headers=self.headers.items(), content=body
            )
            with suppress(ConnectionError):
                if answer := relay.answer(request):
                    self.send_response(answer.status)
                    for header in (*answer.headers, ("Content-Length", len(answer.body))):
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(answer.body[: answer.cut_at])

        do_GET = do_OPTIONS = do_POST = do_PUT = pass_on  # noqa: N815

        def log_message(self, *_):
            pass

    return Handler
