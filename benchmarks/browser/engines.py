"""Calls this repository's JavaScript functions in Node, Chromium or WebKit.

Each engine runs runner.js, which asks a loopback server for its next call.
"""

import json
import mimetypes
import os
import queue
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from benchmarks.native.toolchains import ROOT

# WebKit's comes with Debian's webkit2gtk-driver.
PROGRAMS = {
    "node": "node",
    "chromium": "chromium",
    "webkit": f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/webkit2gtk-4.1/MiniBrowser",
}
# Chromium is told that this is the loopback address, but does not trust it as it does 127.0.0.1.
INSECURE_HOST = "plain.test"

_LOOPBACK_ONLY = f"MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_RUNNER = "benchmarks/browser/runner.js"
_PAGE = f'<!doctype html><meta charset="utf-8"><script type="module" src="/{_RUNNER}"></script>'
_PATIENCE_SECONDS = 120
_POLL_SECONDS = 20


class ScriptError(Exception):
    pass


class Engine:
    def __init__(self, name: str, host: str = "127.0.0.1") -> None:
        self.name = name
        self.files: dict[str, bytes] = {}
        self.calls: queue.Queue[bytes] = queue.Queue()
        self.outcomes: queue.Queue[dict[str, Any]] = queue.Queue()
        self._resources = ExitStack()
        self._folder = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
        server = self._resources.enter_context(_Server(self))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self._resources.callback(server.shutdown)
        self.origin = f"http://{host}:{server.server_port}"
        homes = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_DATA_HOME")
        with (self._folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                self._command(),
                env=os.environ | dict.fromkeys(homes, str(self._folder)),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGTERM)
        self.process.wait()
        # A browser's last processes may still be writing to its folder.
        with suppress(OSError):
            self._resources.close()

    def call(self, script: str, name: str, *values: object) -> Any:
        """The result of a function that `script`, a path from the repository's root, exports."""
        self.calls.put(json.dumps({"script": script, "name": name, "values": values}).encode())
        for _ in range(_PATIENCE_SECONDS):
            with suppress(queue.Empty):
                outcome = self.outcomes.get(timeout=1)
                if "error" in outcome:
                    raise ScriptError(outcome["error"])
                return outcome["result"]
            if self.process.poll() is not None:
                break
        raise ScriptError(f"{self.name} did not answer:\n{(self._folder / 'log').read_text()}")

    def _command(self) -> list[str]:
        program = shutil.which(PROGRAMS[self.name])
        if not program:
            raise SystemExit(f"{PROGRAMS[self.name]} is absent")
        if self.name == "node":
            return [program, "--expose-gc", str(ROOT / _RUNNER), self.origin]
        if self.name == "webkit":
            return ["xvfb-run", "--auto-servernum", program, self.origin]
        return [
            program,
            *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
            *("--disable-background-networking", "--no-first-run", "--no-proxy-server"),
            f"--host-resolver-rules={_LOOPBACK_ONLY}",
            f"--user-data-dir={self._folder}/profile",
            self.origin,
        ]


class _Server(ThreadingHTTPServer):
    def __init__(self, engine: Engine) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.engine = engine


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        path = self.path.partition("?")[0].lstrip("/")
        file = (ROOT / path).resolve()
        if not path:
            self._send(200, _PAGE.encode(), "text/html")
        elif content := self.server.engine.files.get(path.removeprefix("files/")):
            self._send(200, content, mimetypes.guess_type(path)[0] or "application/octet-stream")
        elif file.suffix in (".js", ".wasm") and file.is_relative_to(ROOT) and file.is_file():
            kind = "text/javascript" if file.suffix == ".js" else "application/wasm"
            self._send(200, file.read_bytes(), kind)
        else:
            self._send(404)

    def do_POST(self) -> None:
        if outcome := json.loads(self.rfile.read(int(self.headers["Content-Length"]))):
            self.server.engine.outcomes.put(outcome)
        try:
            self._send(200, self.server.engine.calls.get(timeout=_POLL_SECONDS))
        except queue.Empty:
            self._send(204)

    def _send(self, status: int, body: bytes = b"", kind: str = "application/json") -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *_: object) -> None:
        pass
