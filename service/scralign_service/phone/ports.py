"""Temporary HTTPS ports, for a service that a phone cannot reach or that has no certificate.

Such a port serves the phone page, its files, and the REST routes to the tokens of its own links. No
other token works there, and it closes once none of its own is valid.
"""

import asyncio
import logging
from contextlib import suppress

import uvicorn
from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send
from uvicorn.server import ServerState

from scralign_service.auth.service import digest
from scralign_service.dashboard.assets import STATIC_PATH
from scralign_service.errors import ConflictError, StartupError, UnauthenticatedError
from scralign_service.http.connections import Acceptor, listen
from scralign_service.http.problems import render_problem
from scralign_service.phone.certificate import self_signed_pem
from scralign_service.store.backend import Backend

PAGE_PATH = "/phone"
MAX_CONNECTIONS = 64
CHECK_SECONDS = 2

logger = logging.getLogger(__name__)


class _Port:
    def __init__(self, app: FastAPI, address: str) -> None:
        self._app = app
        self.tokens: dict[str, str] = {}  # by their digests, whose comparison may take any time
        backend: Backend = app.state.backend
        with backend.scratch_folder() as folder:
            (folder / "tls.pem").write_bytes(self_signed_pem(address))
            config = uvicorn.Config(
                self,
                ssl_certfile=folder / "tls.pem",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
            )
            config.load()
        try:
            listener = listen(address, backend.settings.phone_port)
        except StartupError as error:
            raise ConflictError(str(error)) from error
        self.origin = f"https://{address}:{listener.getsockname()[1]}"
        settings = backend.settings.model_copy(update={"max_connections": MAX_CONNECTIONS})
        self.acceptor = Acceptor(config, ServerState(), listener, settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, authorization = scope["path"], Headers(scope=scope).get("Authorization", "")
        scheme, _, secret = authorization.partition(" ")
        if path.startswith("/v1/"):
            is_admitted = scheme.lower() == "bearer" and digest(secret) in self.tokens
        else:
            is_admitted = path == PAGE_PATH or path.startswith(f"{STATIC_PATH}/")
        if is_admitted:
            await self._app(scope, receive, send)
        else:
            refusal = UnauthenticatedError("this port serves only phone links that have not ended")
            await render_problem(refusal)(scope, receive, send)


class Ports:
    """For the event loop's thread alone."""

    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._open: dict[str, _Port] = {}
        self._watchers: set[asyncio.Task[None]] = set()

    def admit(self, token: str, address: str) -> str:
        """Returns the origin of the port on this address, which it opens if need be."""
        if address not in self._open:
            self._open[address] = _Port(self._app, address)
            watcher = asyncio.create_task(self._close_when_unused(address))
            self._watchers.add(watcher)
            watcher.add_done_callback(self._watchers.discard)
        self._open[address].tokens[digest(token)] = token
        return self._open[address].origin

    async def aclose(self) -> None:
        for watcher in self._watchers:
            watcher.cancel()
        await asyncio.gather(*self._watchers, return_exceptions=True)

    async def _close_when_unused(self, address: str) -> None:
        port = self._open[address]
        logger.info("opened a port for phones", extra={"origin": port.origin})
        try:
            while port.tokens:
                await asyncio.sleep(CHECK_SECONDS)
                # While the database is away, no token works, and none is known to have ended.
                with suppress(Exception):
                    for key, token in list(port.tokens.items()):
                        if not await self._app.state.gate.identify(token):
                            del port.tokens[key]
        finally:
            del self._open[address]
            await port.acceptor.close()
            port.acceptor.drop_connections()
            logger.info("closed a port for phones", extra={"origin": port.origin})
