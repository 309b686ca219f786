"""One service under load, and the four ways to kill a part of it."""

import random
import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from benchmarks.soak.checks import find_faults, find_orphans, stored_files
from benchmarks.soak.processes import Command, Write
from benchmarks.soak.workload import PATIENCE_SECONDS, Requests, Workload
from scralign_service.errors import StartupError
from scralign_service.learning.data import write_synthetic_faces
from scralign_service.settings import Settings
from scralign_service.store.backend import connect_backend, open_backend
from scralign_service.store.integrity import check_manifest, manifest_file
from tests.support.stores import free_ports

TOKEN = "the-admin-token-of-a-soak"
# A job is failed, by design, after ten attempts in a row that finish no stage.
MAX_ATTEMPTS = 6

Stores = dict[str, Any]


class Soak:
    def __init__(self, folder: Path, new_stores: Callable[[], Stores], seed: int) -> None:
        self.faults: list[str] = []
        self.counts: Counter[str] = Counter()
        self._folder, self._new_stores, self._rng = folder, new_stores, random.Random(seed)
        self._stores, self._target = self._empty("data"), self._empty("restored")
        self._commands: list[Command] = []
        # How many writes of each kind a kill may wait for. Whole runs update the last two.
        self._writes = {"api": [14, 30], "worker": [24, 30], "backup": [1, 1], "restore": [1, 1]}
        self._port, self._spare_port = free_ports(2)
        self.api = _client(self._port)
        write_synthetic_faces(folder / "faces", 60, seed=2)
        self.workload = Workload(self.api, folder / "faces", seed)

    def start(self) -> None:
        self._api, self._worker = self._new_api().start(), self._new_worker().start()
        self.workload.start()
        self.workload.submit_job()
        self._back_up(kill=False)
        self._restore(kill=False)

    def kill_one(self) -> None:
        kills = sum(self.counts[f"kills: {name}"] for name in self._writes)
        actions = (self._kill_api, self._kill_worker, self._back_up, self._restore)
        while kills == sum(self.counts[f"kills: {name}"] for name in self._writes):
            self._rng.choice(actions)()

    def finish(self) -> None:
        """Lets the work end, and makes the last backup and restore."""
        self.workload.finish()
        self._wait(lambda: self.workload.newest_job()["finished_at"])
        self._back_up(kill=False)
        self._restore(kill=False)

    def check(self) -> None:
        self.faults += find_faults(self.api, self.workload.acknowledged, self.workload.sent)
        for each in (self._folder / "backups").iterdir():
            if each != self._backup[0]:
                self.faults.append(f"orphaned: {each}")
        with open_backend(Settings(**self._stores)) as backend:
            with suppress(TimeoutError):  # they are then reported as orphans
                self._wait(lambda: not backend.storage.keys("checkpoints"), seconds=30)
            self.stop()
            before = stored_files(backend)
            self.faults += find_orphans(backend)
            self.counts["files left by kills, then removed"] = len(before - stored_files(backend))
        if "Traceback" in (self._folder / "log").read_text():
            self.faults.append("the log has a traceback")

    def stop(self) -> None:
        while self._commands:
            self._commands.pop().kill()

    def _kill_api(self) -> None:
        self._await_kill("api", self._api, lambda: None)
        self._api = self._new_api().start()
        self._wait(lambda: _is_up(self.api))

    def _kill_worker(self) -> None:
        def keep_a_job_going() -> None:
            if self.workload.newest_job()["finished_at"]:
                self.workload.submit_job()

        if self.workload.newest_job()["attempt"] >= MAX_ATTEMPTS:
            self._wait(lambda: self.workload.newest_job()["finished_at"])
        self._await_kill("worker", self._worker, keep_a_job_going)
        self._worker = self._new_worker().start()

    def _await_kill(self, name: str, command: Command, meanwhile: Callable[[], object]) -> None:
        self._arm(name, command)
        self._wait(lambda: command.wait(0) is not None or meanwhile())
        if not self._was_killed(name, command):
            raise RuntimeError(f"the {name} ended by itself")

    def _back_up(self, kill: bool = True) -> None:
        folder = self._folder / "backups" / str(self.counts["backups begun"])
        self.counts["backups begun"] += 1
        done = self.workload.acknowledged.copy()
        killed = self._run("backup", self._stores, folder, kill)
        if killed and not folder.exists():
            return
        if not manifest_file(folder).exists():
            raise RuntimeError(f"{folder} appeared before it was whole")
        check_manifest(folder)
        for older in set(folder.parent.glob("[0-9]*")) - {folder}:
            shutil.rmtree(older)
        self._backup: tuple[Path, Requests, Requests] = folder, done, self.workload.sent.copy()

    def _restore(self, kill: bool = True) -> None:
        """A killed one is begun again in the same place, perhaps from a newer backup."""
        folder, done, sent = self._backup
        if self._run("restore", self._target, folder, kill) and not self._would_serve():
            return
        options = ("--port", self._spare_port, "--no-worker")
        server = self._command(self._target, "serve", *options).start()
        with _client(self._spare_port) as api:
            self._wait(lambda: _is_up(api) or server.wait(0) is not None)
            faults = list(find_faults(api, done, sent))
            if api.get("/v1/signing-key").json() != self.api.get("/v1/signing-key").json():
                faults.append("lost: the signing key")
        server.kill()
        self._commands.remove(server)
        self.faults += (f"{fault}, in a restored service" for fault in faults)
        self.counts["restored services checked"] += 1
        shutil.rmtree(self._target["data_dir"])
        self._target = self._empty("restored")

    def _would_serve(self) -> bool:
        """False too if the restore had stored nothing yet."""
        settings = Settings(**self._target)
        with connect_backend(settings) as backend:
            if not (backend.storage.keys("pairing") or stored_files(backend)):
                return False
        try:
            with open_backend(settings):
                return True
        except StartupError as error:
            if "has not finished" not in str(error):
                raise
        self.counts["unfinished restores that refused to start"] += 1
        return False

    def _run(self, name: str, stores: Stores, folder: Path, kill: bool) -> bool:
        """Returns whether it was killed."""
        command = self._command(stores, name, folder)
        if kill:
            self._arm(name, command, beyond=1.15)
        command.start().wait(PATIENCE_SECONDS)
        if not (killed := self._was_killed(name, command)):
            self._writes[name] = list(command.writes)
        return killed

    def _arm(self, name: str, command: Command, beyond: float = 1) -> None:
        kind = self._rng.choice(list(Write))
        count = self._rng.randint(1, int(beyond * self._writes[name][kind]))
        command.die_at(kind, count, delay=self._rng.choice((0, self._rng.uniform(0, 0.004))))

    def _was_killed(self, name: str, command: Command) -> bool:
        if (status := command.wait(0)) not in (0, -signal.SIGKILL):
            raise RuntimeError(f"the {name} ended with status {status}")
        self._commands.remove(command)
        self.counts[f"kills: {name}"] += status != 0
        return status != 0

    def _wait(self, condition: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            for error in self.workload.errors:
                raise error
            if time.monotonic() > deadline:
                raise TimeoutError("the soak made no progress")
            time.sleep(0.2)

    def _empty(self, name: str) -> Stores:
        return {"data_dir": self._folder / name, "admin_token": TOKEN, **self._new_stores()}

    def _new_api(self) -> Command:
        return self._command(self._stores, "serve", "--port", self._port, "--no-worker")

    def _new_worker(self) -> Command:
        return self._command(self._stores, "worker")

    def _command(self, stores: Stores, *arguments: object) -> Command:
        self._commands.append(Command(self._folder / "log", stores, *arguments))
        return self._commands[-1]


def _client(port: int) -> httpx.Client:
    return httpx.Client(
        base_url=f"http://127.0.0.1:{port}",
        headers={"Authorization": f"Bearer {TOKEN}"},
        timeout=PATIENCE_SECONDS,
        trust_env=False,
    )


def _is_up(api: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return api.get("/readyz").is_success
    return False
