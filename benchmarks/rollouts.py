"""How often simulated fleets halt a version that is 1.5 times slower, and one that is equal.

Batches go through the service's own screening, recording and halting, on SQLite. Only HTTP and
the clock are left out. Each device sends a batch a minute, at its own moment, and the service looks
every 3 seconds. The roll-out widens until it is halted, or has been tried on enough devices.
"""

import argparse
import math
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sqlalchemy import insert
from sqlalchemy.orm import Session

from benchmarks.report import Target, print_table, print_targets
from benchmarks.simulated_fleet import DEVICE_TYPES, MODEL, histogram
from scralign_service.models.channels import promote
from scralign_service.models.releases import percentile
from scralign_service.models.tables import Model, Version
from scralign_service.settings import Settings
from scralign_service.store.backend import open_backend
from scralign_service.store.database import lock
from scralign_service.telemetry.flags import halt_flagged_rollouts
from scralign_service.telemetry.housekeeping import ROLL_UP_SECONDS
from scralign_service.telemetry.intake import MAX_GROUP
from scralign_service.telemetry.recording import record
from scralign_service.telemetry.schemas import Batch
from scralign_service.telemetry.screening import ScreenedBatch, screen
from scralign_service.telemetry.tables import LOCK
from scralign_service.telemetry.tally import Count, Tally
from scralign_service.telemetry.windows import MINUTE, unix_now

SIZES = (3, 10, 100, 1000, 10_000)
SLOWER = 1.5
HISTORY_MINUTES = 60
MAX_HISTORY_BATCHES = 100_000
STAGES = ((10, 4), (50, 4), (99, 22))  # percent, minutes
ENOUGH_BATCHES = 2000  # after which a roll-out that still runs is taken to have passed
FRAMES_A_MINUTE = (120, 600, 1800, 7200)
BUSY_FRAMES = 180_000
NEWCOMERS = 0.1


class Fleet:
    """Devices differ in type, speed and load, and one does a hundred times the usual work.

    From minute to minute, a device's speed wavers by 5%. For about 5 minutes at a time it sees 0,
    1, 2 or 3 faces. About one minute in 20, in runs of 5, it is throttled by 1.3 to 2 times.
    """

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.installations = [rng.bytes(16).hex() for _ in range(size)]
        shares = 1 / np.arange(1, DEVICE_TYPES + 1)
        self.types = rng.choice(DEVICE_TYPES, size, p=shares / shares.sum())
        self.fit_ns = rng.lognormal(np.log(150_000), 0.7, DEVICE_TYPES)[self.types]
        self.fit_ns *= rng.lognormal(0, 0.3, size)
        self.frames = rng.choice(FRAMES_A_MINUTE, size)
        self.frames[0] = BUSY_FRAMES
        self.looks = rng.integers(MINUTE // ROLL_UP_SECONDS, size=size)
        self.faces = self._scenes()
        self.throttle = np.where(rng.random(size) < 0.05, rng.uniform(1.3, 2, size), 1)

    def _scenes(self) -> np.ndarray:
        return self.rng.choice(4, len(self.types), p=(0.25, 0.5, 0.15, 0.1))

    def next_minute(self) -> None:
        scene, heat = self.rng.random((2, size := len(self.types)))
        self.faces = np.where(scene < 0.2, self._scenes(), self.faces)
        begins = np.where(heat < 0.01, self.rng.uniform(1.3, 2, size), 1)
        self.throttle = np.where(self.throttle > 1, np.where(heat < 0.2, 1, self.throttle), begins)

    def batches(self, devices: Iterable[int], version: int, slowdown: float) -> list[ScreenedBatch]:
        now, readings = unix_now(), []
        for device in devices:
            ns = self.fit_ns[device] * self.throttle[device] * self.rng.lognormal(0, 0.05)
            step = round(32 * math.log2(ns * slowdown))
            made = _minute(step, int(self.frames[device]), int(self.faces[device]))
            labels = {
                "id": uuid.uuid4().hex,
                "version": version,
                "installation": self.installations[device],
                "device_type": f"Type {self.types[device] + 1}",
            }
            tally = Tally(made.tally.values.copy())
            tally[Count.FACES_LOST] = self.rng.poisson(tally[Count.FACES] / 1000)
            readings.append(ScreenedBatch(made.batch.model_copy(update=labels), now, tally))
        return readings


@cache
def _minute(step: int, frames: int, faces: int) -> ScreenedBatch:
    """A tracker's frames at a speed of 2**(step/32) ns a face. One in 50 is interrupted."""
    rng, fit_ns = np.random.default_rng([step, frames, faces]), 2 ** (step / 32)
    drawn = min(frames, 600)
    interruptions = rng.exponential(20 * fit_ns, drawn) * (rng.random(drawn) < 0.02)
    stages = {"detection": rng.lognormal(np.log(fit_ns * (1 if faces else 8)), 0.3, drawn)}
    if faces:
        stages["alignment"] = rng.lognormal(np.log(fit_ns * faces), 0.2, drawn) + interruptions
    stages["frame"] = np.sum([*stages.values()], axis=0)
    batch = {
        **{"id": "made-up", "model": MODEL, "version": 1, "device_type": "made-up"},
        **{name: _repeated(times, frames // drawn) for name, times in stages.items()},
        "faces": frames * faces,
    }
    return screen(Batch.model_validate(batch), None, 0)


def _repeated(durations_ns: np.ndarray, times: int) -> dict[str, object]:
    once = histogram(durations_ns)
    buckets = {index: times * count for index, count in once["buckets"].items()}
    return {"total_ns": times * once["total_ns"], "buckets": buckets}


class Run(NamedTuple):
    halted: bool
    devices: int  # that had reported on the new version by the end
    minutes: float


def roll_out(
    session: Session, settings: Settings, fleet: Fleet, version: int, slowdown: float
) -> Run:
    _add_version(session, version)
    places = np.array([percentile(MODEL, version, each) for each in fleet.installations])
    percents = [percent for percent, minutes in STAGES for _ in range(minutes)]
    reported: set[int] = set()
    batches = 0
    for minute, percent in enumerate(percents):
        channel = promote(session, MODEL, "stable", version, actor="benchmark", percent=percent)
        fleet.next_minute()
        # The rest go on with the old version, which their reports would only confirm.
        chosen = places < percent
        for look in np.unique(fleet.looks[chosen]):
            due = np.flatnonzero(chosen & (fleet.looks == look)).tolist()
            record(session, fleet.batches(due, version, slowdown), settings)
            reported.update(due)
            batches += len(due)
            halt_flagged_rollouts(session)
            if channel.candidate is None:
                return Run(True, len(reported), minute + (look + 1) * ROLL_UP_SECONDS / MINUTE)
        if batches >= ENOUGH_BATCHES:
            break
    return Run(False, len(reported), minute + 1)


def _run_old_version(session: Session, settings: Settings, fleet: Fleet) -> None:
    size, waiting = len(fleet.installations), []
    for _ in range(min(HISTORY_MINUTES, MAX_HISTORY_BATCHES // size)):
        fleet.next_minute()
        for device in range(size - int(NEWCOMERS * size)):
            waiting += fleet.batches([device], 1, 1)
            if len(waiting) == MAX_GROUP:
                record(session, waiting, settings)
                waiting = []
    record(session, waiting, settings)


def simulate(size: int, runs: int, seed: int) -> dict[float, list[Run]]:
    """A large fleet's history is slow to make, so it serves several runs, each with its own
    choice of devices and its own minutes."""
    rng = np.random.default_rng([seed, size])
    results: dict[float, list[Run]] = {SLOWER: [], 1: []}
    runs_on_fleet = max(1, size // 10)
    with _database() as (session, settings):
        for first in range(0, runs, runs_on_fleet):
            with _undone(session):
                fleet = Fleet(size, rng)
                _run_old_version(session, settings, fleet)
                for run in range(first, min(first + runs_on_fleet, runs)):
                    for slowdown, outcomes in results.items():
                        with _undone(session):
                            twin = deepcopy(fleet, {id(rng): rng})
                            outcomes.append(roll_out(session, settings, twin, run + 2, slowdown))
    return results


@contextmanager
def _database() -> Iterator[tuple[Session, Settings]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        open_backend(Settings(data_dir=Path(folder))) as backend,
        backend.sessions() as session,
    ):
        lock(session, LOCK)
        session.execute(insert(Model).values(name=MODEL, last_number=1, sequence=1))
        _add_version(session, 1)
        promote(session, MODEL, "stable", 1, actor="benchmark")
        yield session, backend.settings


@contextmanager
def _undone(session: Session) -> Iterator[None]:
    savepoint = session.begin_nested()
    yield
    savepoint.rollback()


def _add_version(session: Session, number: int) -> None:
    file = {"sha256": "", "size_bytes": 0, "needed_runtime": "0.2.0", "lineage": {}, "report": {}}
    session.execute(insert(Version).values(model=MODEL, version=number, **file))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, metavar="DEVICES")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows, targets = [], []
    for size in options.sizes:
        results = simulate(size, options.runs, options.seed)
        slower, equal = ([run for run in results[each] if run.halted] for each in (SLOWER, 1))
        devices, minutes = np.median([run[1:] for run in slower or results[SLOWER]], axis=0)
        rows.append((f"{size:,}", len(slower), len(equal), round(devices), minutes))
        scale = 100 / options.runs
        targets += [
            Target(f"{size:,} devices: slower halted, %", scale * len(slower), "at least", 99),
            Target(f"{size:,} devices: equal halted, %", scale * len(equal), "at most", 1),
        ]
    header = ("devices", "slower halted", "equal halted", "median devices reached", "and minutes")
    print_table(f"Of {options.runs} roll-outs each", header, rows)
    print_targets(targets)


if __name__ == "__main__":
    main()
