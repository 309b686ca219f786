"""`scralign` commands that can be made to die by SIGKILL at a chosen write.

Counting writes, and not seconds, puts the kills where they can do harm, however busy the machine.
The commands are forked from a process that has the imports, which are most of a start's cost.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path
from typing import Any

import sqlalchemy as sa

import scralign._cli

_FILE_EVENTS = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "shutil.copyfile"}

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["benchmarks.soak.run", "scralign_service.http.server", "scralign_service.store.backup"]
)


class Write(IntEnum):
    FILE = 0
    DATABASE = 1


class _Countdown(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("left", ctypes.c_int), ("delay", ctypes.c_double))


class Command:
    def __init__(self, log: Path, settings: Mapping[str, object], *arguments: object) -> None:
        self._countdown = _context.RawValue(_Countdown)
        self.writes = _context.RawArray(ctypes.c_int, len(Write))
        self._process = _context.Process(
            target=_run,
            args=(log, settings, list(map(str, arguments)), self._countdown, self.writes),
            daemon=True,
        )

    def die_at(self, kind: Write, count: int, delay: float) -> None:
        """At the `count`th write from now, or `delay` seconds into it."""
        self._countdown.kind, self._countdown.delay, self._countdown.left = kind, delay, count

    def start(self) -> "Command":
        self._process.start()
        return self

    def wait(self, seconds: float) -> int | None:
        self._process.join(seconds)
        return self._process.exitcode

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


def _run(
    log: Path, settings: Mapping[str, object], arguments: list[str], countdown: Any, writes: Any
) -> None:
    def note(kind: Write) -> None:
        writes[kind] += 1
        if kind == countdown.kind and countdown.left > 0:
            countdown.left -= 1
            if countdown.left == 0 and countdown.delay:
                threading.Timer(countdown.delay, die).start()
            elif countdown.left == 0:
                die()

    def die() -> None:
        os.kill(os.getpid(), signal.SIGKILL)

    def after_statement(*, statement: str, **_: object) -> None:
        if statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE", "CREATE")):
            note(Write.DATABASE)

    with log.open("a") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    for name in [name for name in os.environ if name.startswith("SCRALIGN_")]:
        del os.environ[name]
    os.environ |= {f"SCRALIGN_{name.upper()}": str(value) for name, value in settings.items()}
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    sys.addaudithook(lambda event, _: note(Write.FILE) if event in _FILE_EVENTS else None)
    sa.event.listen(sa.Engine, "after_cursor_execute", after_statement, named=True)
    sys.argv = ["scralign", *arguments]
    scralign._cli.main()
