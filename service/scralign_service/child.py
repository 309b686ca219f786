"""Calls functions in a child process, which keeps their CPU time, memory and crashes from the API.

A function is named as "module:name", so that the parent need not import it. Its first argument is
a `Report`, with which it sends messages to the parent.
"""

import errno
import os
import pkgutil
import resource
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import IO, Any

from scralign import ScralignError
from scralign_service.errors import RequestError

POLL_SECONDS = 0.2
# For a child that freezes in the middle of a message.
MESSAGE_SECONDS = 60
# Requests come first when the cores are all busy.
NICENESS = 5

Report = Callable[[object], None]


class CrashError(Exception):
    """The child process died without a word. The message says how."""


class KilledError(CrashError):
    """By SIGKILL, as the kernel does when the machine's memory runs out."""


class UnexpectedError(Exception):
    """A fault in the function. The message is the error's type, and the log has the traceback."""


@dataclass(frozen=True)
class _Result:
    value: Any


class Child:
    def __init__(self, *labels: str, environment: Mapping[str, str] = {}) -> None:
        """The labels are for people who list processes."""
        # -P: a file in the service's working folder must not shadow a module.
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            timeout = struct.pack("ll", MESSAGE_SECONDS, 0)
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeout)
            # Ctrl-C does not reach another process group. A session of its own would do that too,
            # but Linux shares the cores equally between sessions, whatever their niceness.
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno()), *labels],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **environment},
                process_group=0,
            )
            self._pipe = Connection(ours.detach())
        os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + NICENESS)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        with self._pipe, self._process:
            self._process.kill()

    def call(
        self,
        function: str,
        *arguments: object,
        on_message: Report,
        file: IO[bytes] | None = None,
        max_bytes: int | None = None,
    ) -> Any:
        """Returns what the function returned, or raises a plain form of what it raised.

        `file` is passed on, open, after the arguments. `on_message` also gets None whenever the
        child is silent for a moment. Raising in it kills the child.
        """
        try:
            with suppress(ConnectionError):  # receiving then says how it died
                self._pipe.send((function, arguments, file is not None, max_bytes))
                if file is not None:
                    send_handle(self._pipe, file.fileno(), self._process.pid)
            while not isinstance(message := self._receive(), _Result):
                on_message(message)
        except BaseException:
            self.close()
            raise
        if isinstance(message.value, Exception):
            raise message.value
        return message.value

    def _receive(self) -> object:
        try:
            return self._pipe.recv() if self._pipe.poll(POLL_SECONDS) else None
        except BlockingIOError:
            raise CrashError("stopped answering") from None
        except (EOFError, OSError):
            status = self._process.wait()
        if status == -signal.SIGKILL:
            raise KilledError("was killed, most likely for lack of memory")
        if status < 0:
            raise CrashError(f"was ended by signal {-status} ({signal.strsignal(-status)})")
        raise CrashError(f"ended with status {status}; see the log")


def serve() -> None:
    """The child's side."""
    # systemd sends SIGTERM to every process of a service; that is a restart, not a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    pipe = Connection(int(sys.argv[1]))
    inherited = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ConnectionError, EOFError):
        while True:
            name, arguments, has_file, max_bytes = pipe.recv()
            function = pkgutil.resolve_name(name)
            if max_bytes:
                # Refused above the inherited hard limit, which then holds instead.
                with suppress(ValueError):
                    resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, inherited[1]))
            try:
                if has_file:
                    with os.fdopen(recv_handle(pipe), "r+b") as file:
                        value = function(pipe.send, *arguments, file)
                else:
                    value = function(pipe.send, *arguments)
            except Exception as error:
                value = _plain(error)
            resource.setrlimit(resource.RLIMIT_DATA, inherited)
            pipe.send(_Result(value))


def _exit_with_parent() -> None:
    # The parent never writes; the pipe closes when it dies, even by SIGKILL.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _plain(error: Exception) -> Exception:
    """One that the parent is sure to unpickle, and that holds on to no memory."""
    match error:
        case RequestError():
            return type(error)(str(error), **error.members)
        case ScralignError():
            return ScralignError(str(error))
        case MemoryError():
            return MemoryError()
        case RuntimeError(args=("can't start new thread",)):
            return OSError(errno.EAGAIN, str(error))
        case OSError():
            return OSError(error.errno, error.strerror)
    traceback.print_exception(error)
    return UnexpectedError(type(error).__name__)
