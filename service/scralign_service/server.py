"""One process that runs the API and a worker until it is told to stop."""

import signal
import socket
import tempfile
from contextlib import suppress

import uvicorn

from scralign_service.app import create_app
from scralign_service.auth.admin_token import admin_token_file
from scralign_service.backend import Backend, open_backend
from scralign_service.dashboard.service import create_link
from scralign_service.errors import StartupError
from scralign_service.jobs.worker import Worker
from scralign_service.settings import Settings

SHUTDOWN_SECONDS = 10


def run_server(settings: Settings) -> None:
    # uvicorn raises the signal again once it has drained; the default action would skip clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        open_backend(settings) as backend,
        _listen(settings) as listener,
        Worker(backend) as worker,
    ):
        # Uploads are spooled to temporary files, and the system's folder for those may be RAM.
        tempfile.tempdir = str(backend.scratch)
        config = uvicorn.Config(
            create_app(backend, worker),
            log_level="warning",
            access_log=False,  # it would hold the keys of dashboard links
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        _announce(backend, port=listener.getsockname()[1])
        uvicorn.Server(config).run(sockets=[listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise StartupError(
            f"cannot listen on {settings.host} port {settings.port}: {error.strerror}"
        ) from error
    # Connections inherit this. Without it each small response waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(backend: Backend, port: int) -> None:
    settings = backend.settings
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    with backend.sessions.begin() as session:
        link = create_link(session)
    token_source = "SCRALIGN_ADMIN_TOKEN" if settings.admin_token else admin_token_file(settings)
    print(f"Service:     {url}")
    print(f"Admin token: in {token_source}")
    print(f"Dashboard:   {url}{link.path}", flush=True)
