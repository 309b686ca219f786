"""Accepts connections, bounds their number, and drops those whose client has stalled.

uvicorn accepts without limit, and times only the pause between two requests. Accepting here also
counts the connections that are still in their TLS handshake, which uvicorn never sees.
"""

import asyncio
import logging
import resource
import socket
from contextlib import suppress
from enum import Enum, auto
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from scralign_service.errors import StartupError
from scralign_service.settings import Settings

BACKLOG = 4096
MAX_UNSENT_BYTES = 2**17
MAX_HEAD_BYTES = 64 * 2**10
MAX_HEADERS = 200
MAX_PIPELINED_REQUESTS = 16
MIN_BODY_BYTES_PER_SECOND = 500
# A client's reading shows only when whole buffers empty, so it gets more time than its writing.
READING_TIMEOUTS = 4
# For the database, jobs and child processes.
RESERVED_DESCRIPTORS = 256
TICK_SECONDS = 0.5
# A client that has just connected must have time to speak, even when the server is full.
GRACE_SECONDS = 1.0

logger = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise StartupError(f"cannot listen on {host} port {port}: {error.strerror}") from error
    # Connections inherit this. Without it each small response waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # With megabytes queued in the kernel, a slow reader could not be told from a stalled one.
    with suppress(OSError):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, MAX_UNSENT_BYTES)
    return listener


class _Awaited(Enum):
    """What a connection needs from its client next."""

    HEAD = auto()
    BODY = auto()
    READING = auto()
    NEXT_REQUEST = auto()


class _Connection(HttpToolsProtocol):
    def __init__(self, acceptor: "Acceptor", client: socket.socket, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._acceptor, self._socket = acceptor, client
        self._head_bytes = self._body_bytes = self._steps = 0
        self._in_body = False
        self._last_seen: object = None
        self.waited_seconds = 0.0

    def data_received(self, data: bytes | memoryview) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self.transport.is_closing():
            return
        if self._head_bytes > MAX_HEAD_BYTES:
            self.send_400_response(f"the headers are over the limit of {MAX_HEAD_BYTES:,} bytes")
        elif len(self.headers or ()) > MAX_HEADERS:
            self.send_400_response(f"there are more than the limit of {MAX_HEADERS} headers")

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= MAX_PIPELINED_REQUESTS:
            raise ValueError("too many pipelined requests")  # the parser answers 400
        self._head_bytes, self._in_body = 0, True
        self._steps += 1
        super().on_headers_complete()
        if self._acceptor.is_full and self.cycle:
            self.cycle.keep_alive = False

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes, self._in_body = 0, False
        super().on_message_complete()

    def resume_writing(self) -> None:
        self._steps += 1
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._acceptor.forget(self)
        super().connection_lost(exc)

    def shutdown(self) -> None:
        if self._awaited() in (_Awaited.HEAD, _Awaited.NEXT_REQUEST):
            # Closing TLS waits for the client's farewell, which an idle one does not send.
            self.loop.call_later(GRACE_SECONDS, self.drop)
        super().shutdown()

    def tick(self, timeout_seconds: float) -> None:
        """Time is counted in ticks, so that no client is blamed for a stall of this process."""
        awaited = self._awaited()
        unsent = self.transport.get_write_buffer_size() if self.transport else 0
        seen = awaited, self._steps, unsent
        sent_enough = self._body_bytes >= MIN_BODY_BYTES_PER_SECOND * timeout_seconds
        if awaited is None or seen != self._last_seen or sent_enough:
            self._last_seen, self._body_bytes, self.waited_seconds = seen, 0, 0.0
            return
        self.waited_seconds += TICK_SECONDS
        allowed = timeout_seconds * (READING_TIMEOUTS if awaited == _Awaited.READING else 1)
        if awaited != _Awaited.NEXT_REQUEST and self.waited_seconds >= allowed:
            self.drop()

    @property
    def is_expendable(self) -> bool:
        """A transfer for a caller with a token is not, however slow."""
        if self.waited_seconds < GRACE_SECONDS:
            return False
        is_transfer = self._awaited() in (_Awaited.BODY, _Awaited.READING)
        return not (is_transfer and self.cycle and "scralign.caller" in self.cycle.scope)

    def drop(self) -> None:
        if self.transport:
            self.transport.abort()
        else:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _awaited(self) -> _Awaited | None:
        transport, cycle = self.transport, self.cycle
        if not (transport and cycle):
            return _Awaited.HEAD
        if self.flow.write_paused or transport.is_closing() or transport.get_write_buffer_size():
            return _Awaited.READING
        if self._in_body:
            is_our_turn = self.flow.read_paused or cycle.waiting_for_100_continue
            return None if is_our_turn else _Awaited.BODY
        if not cycle.response_complete:
            return None
        # Any byte ends uvicorn's keep-alive timer, which it starts again only after a response.
        return _Awaited.NEXT_REQUEST if self.timeout_keep_alive_task else _Awaited.HEAD


class Acceptor:
    """When it is full, new connections wait in the kernel's queue and idle ones make room."""

    def __init__(
        self,
        config: uvicorn.Config,
        state: ServerState,
        listener: socket.socket,
        settings: Settings,
    ) -> None:
        self._config, self._state, self._listener = config, state, listener
        self._timeout_seconds = settings.client_timeout_seconds
        self._limit = _affordable_connections(settings.max_connections)
        self._connections: set[_Connection] = set()
        self._has_room = asyncio.Event()
        self._tasks = {asyncio.create_task(work) for work in (self._accept(), self._sweep())}

    @property
    def is_full(self) -> bool:
        return len(self._connections) >= self._limit

    def forget(self, connection: _Connection) -> None:
        self._connections.discard(connection)
        self._has_room.set()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        self._listener.close()

    def drop_connections(self) -> None:
        for connection in list(self._connections):
            connection.drop()

    async def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        self._listener.setblocking(False)
        while True:
            while self.is_full:
                self._has_room.clear()
                await self._has_room.wait()
            try:
                # uvloop's own call takes one connection for each turn of the loop.
                client, _ = self._listener.accept()
            except BlockingIOError:
                with suppress(OSError):
                    self._begin((await loop.sock_accept(self._listener))[0])
            except ConnectionError:
                continue
            except OSError as error:
                logger.warning("cannot accept a connection: %s", error.strerror)
                await asyncio.sleep(GRACE_SECONDS)
            else:
                self._begin(client)

    def _begin(self, client: socket.socket) -> None:
        connection = _Connection(
            self, client, config=self._config, server_state=self._state, app_state={}
        )
        self._connections.add(connection)
        task = asyncio.create_task(self._connect(connection, client))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _connect(self, connection: _Connection, client: socket.socket) -> None:
        try:
            client.setblocking(False)
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: connection, client, ssl=self._config.ssl
            )
        except OSError:
            self.forget(connection)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            was_full = self.is_full
            for connection in list(self._connections):
                connection.tick(self._timeout_seconds)
            if was_full:
                expendable = [each for each in self._connections if each.is_expendable]
                expendable.sort(key=lambda each: each.waited_seconds, reverse=True)
                for connection in expendable[: self._limit // 2 + 1]:
                    connection.drop()


def _affordable_connections(wanted: int) -> int:
    """Raises the limit on descriptors as far as needed. A connection may hold a file too."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = 2 * wanted + RESERVED_DESCRIPTORS
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    if allowed == needed:
        return wanted
    affordable = max(allowed - RESERVED_DESCRIPTORS, allowed // 4) // 2
    logger.warning("a limit of %d open files allows only %d connections", allowed, affordable)
    return affordable
