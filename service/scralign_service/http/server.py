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

from scralign._protocol import LOOPBACK_HOSTS
from scralign_service.app import create_app
from scralign_service.auth.admin_token import admin_token_file
from scralign_service.dashboard.service import PAGE_PATH, create_link
from scralign_service.errors import StartupError
from scralign_service.http.connections import Acceptor, listen
from scralign_service.jobs.worker import Worker
from scralign_service.logs import announce, configure_logging
from scralign_service.models.channels import renew_sequences
from scralign_service.settings import Settings
from scralign_service.store.backend import Backend, open_backend
from scralign_service.store.scratch import claim_data_folder

SHUTDOWN_SECONDS = 10

logger = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, backend: Backend, listener: socket.socket) -> None:
        super().__init__(config)
        self._backend, self._listener = backend, listener

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])
        if self.started:
            self._acceptor = Acceptor(
                self.config, self.server_state, self._listener, self._backend.settings
            )
            _tune_interpreter()
            _announce_addresses(self._backend, port=self._listener.getsockname()[1])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("stopping")
        self._backend.stopping.set()
        await self._acceptor.close()
        await super().shutdown()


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
        listener = stack.enter_context(listen(settings.host, settings.port))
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
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,  # it would hold the keys of dashboard links
            # In a container, a proxy's address is not known beforehand. Its word on the scheme
            # affects only its own answer, and nothing here reads a client's address.
            forwarded_allow_ips="*",
            timeout_keep_alive=settings.keep_alive_seconds,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        _Server(config, backend, listener).run()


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
