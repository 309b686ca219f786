"""Runs a job in a child process, which keeps its CPU time, memory and crashes from the API."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from scralign_service.jobs.workspace import CrashError, TaskResult, Workspace

POLL_SECONDS = 0.2
# Requests come first when the cores are all busy.
NICENESS = 5


def run_child(workspace: Workspace, on_message: Callable[[object], None]) -> Any:
    """Returns what the job made, or raises what it raised.

    `on_message` gets None whenever the child is silent for a moment. Raising in it kills the child.
    """
    ours, theirs = Pipe()
    with ours:
        with theirs:
            child = _start(workspace, theirs)
        try:
            while not isinstance(message := _receive(ours, child), TaskResult):
                on_message(message)
        finally:
            child.kill()
            child.wait()
    if isinstance(message.value, Exception):
        raise message.value
    return message.value


def _start(workspace: Workspace, pipe: Connection) -> subprocess.Popen[bytes]:
    # -P: a file in the service's working folder must not shadow a module.
    command = [sys.executable, "-P", "-m", __name__, str(workspace.folder)]
    # Ctrl-C does not reach another process group. A session of its own would do that too, but
    # Linux shares the cores equally between sessions, whatever their niceness.
    child = subprocess.Popen(command, stdin=pipe.fileno(), process_group=0)
    os.setpriority(os.PRIO_PROCESS, child.pid, os.nice(0) + NICENESS)
    return child


def _receive(pipe: Connection, child: subprocess.Popen[bytes]) -> object:
    try:
        return pipe.recv() if pipe.poll(POLL_SECONDS) else None
    except (EOFError, OSError):
        raise CrashError(f"the job's process {_describe_exit(child.wait())}") from None


def _describe_exit(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, most likely for lack of memory"
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"ended with status {status}; see the worker's log"


def _exit_with_parent(pipe: Connection) -> None:
    # The parent never writes; the pipe closes when it dies, even by SIGKILL.
    pipe.poll(None)
    os._exit(1)


def _run_as_child(workspace: Workspace) -> None:
    # systemd sends SIGTERM to every process of a service; that is a restart, not a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pipe = Connection(os.dup(sys.stdin.fileno()))
    threading.Thread(target=_exit_with_parent, args=(pipe,), daemon=True).start()
    # Imported only now, since it takes a second in which the parent may die.
    from scralign_service.jobs.tasks import run_task

    with suppress(ConnectionError):
        pipe.send(TaskResult(run_task(workspace, pipe)))


if __name__ == "__main__":
    _run_as_child(Workspace(Path(sys.argv[1])))
