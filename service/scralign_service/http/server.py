"""One process that runs the API, and by default a worker, until it is told to stop."""

import gc
import logging
import signal
import socket
import ssl
import sys
import tempfile
from contextlib import ExitStack, suppress

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from scralign._protocol import LOOPBACK_HOSTS
from scralign_service.app import create_app
from scralign_service.auth.admin_token import admin_token_file
from scralign_service.dashboard.service import PAGE_PATH, create_link
from scralign_service.errors import StartupError
from scralign_service.jobs.worker import Worker
from scralign_service.logs import announce, configure_logging
from scralign_service.models.channels import renew_sequences
from scralign_service.settings import Settings
from scralign_service.store.backend import Backend, open_backend
from scralign_service.store.scratch import claim_data_folder

SHUTDOWN_SECONDS = 10
MAX_HEAD_BYTES = 64 * 2**10

logger = logging.getLogger(__name__)


class HeadLimit(HttpToolsProtocol):
    """Bounds a request's address and headers, which this parser would gather without end."""

    _pending_bytes = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._pending_bytes += len(data)
        super().data_received(data)
        if self._pending_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"the headers are over the limit of {MAX_HEAD_BYTES:,} bytes")

    def on_headers_complete(self) -> None:
        self._pending_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._pending_bytes = 0
        super().on_body(body)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, backend: Backend) -> None:
        super().__init__(config)
        self._backend = backend

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        _tune_interpreter()
        if self.started and sockets:
            _announce_addresses(self._backend, port=sockets[0].getsockname()[1])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("stopping")
        self._backend.stopping.set()
        await super().shutdown(sockets)


def _tune_interpreter() -> None:
    # A full collection over all that was imported would stall requests for 100 ms.
    gc.freeze()
    # At the default of 700, a few waiting requests are enough to start a collection.
    gc.set_threshold(10_000)
    # A thread gives up the GIL at each step of a query, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.0005)


def run_server(settings: Settings) -> None:
    configure_logging(settings)
    check_certificate(settings)
    # uvicorn raises the signal again once it has drained; the default action would skip clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(claim_data_folder(settings))
        backend = stack.enter_context(open_backend(settings))
        listener = stack.enter_context(_listen(settings))
        # Uploads are spooled to temporary files, and the system's folder for those may be RAM.
        tempfile.tempdir = str(backend.scratch)
        with backend.sessions.begin() as session:
            renew_sequences(session)
        if settings.run_worker:
            stack.enter_context(Worker(backend))
        config = uvicorn.Config(
            create_app(backend),
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            http=HeadLimit,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,  # it would hold the keys of dashboard links
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        _Server(config, backend).run(sockets=[listener])


def check_certificate(settings: Settings) -> None:
    if not settings.tls_cert:
        return
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise StartupError(
            f"{settings.tls_cert} and {settings.tls_key} must be a certificate and its own key, "
            f"both readable, in PEM and without a passphrase ({error.strerror})"
        ) from error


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


def _announce_addresses(backend: Backend, port: int) -> None:
    settings = backend.settings
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    scheme = "https" if settings.tls_cert else "http"
    url = f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
    token_source = "SCRALIGN_ADMIN_TOKEN" if settings.admin_token else admin_token_file(settings)
    dashboard = url + _dashboard_path(backend)
    announce(f"Service:     {url}\nAdmin token: in {token_source}\nDashboard:   {dashboard}")


def _dashboard_path(backend: Backend) -> str:
    """The output of a service that other machines reach ends up in logs, so it gets no key."""
    settings = backend.settings
    if sys.stdout.isatty() or (settings.host in LOOPBACK_HOSTS and not settings.database_url):
        with backend.sessions.begin() as session:
            return create_link(session).path
    return PAGE_PATH
