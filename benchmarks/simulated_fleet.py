"""A made-up fleet, labelled as simulated, and a service on either database to hold it."""

import argparse
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, insert, literal, select, true, union_all

from benchmarks.serving import Service, serve
from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning import TrainedModel
from scralign_service.models.channels import promote
from scralign_service.models.publishing import add_version, store_files
from scralign_service.models.versions import live_versions
from scralign_service.settings import Settings
from scralign_service.store.backend import Backend, open_backend
from scralign_service.telemetry.device_state import KEPT_PERIODS, REMEMBERED_IDS, DeviceState
from scralign_service.telemetry.schemas import Batch
from scralign_service.telemetry.screening import ScreenedBatch, screen
from scralign_service.telemetry.series import Labels, SeriesIndex
from scralign_service.telemetry.tables import Device, DeviceCount, Slot, UsagePeriod, put_rows
from scralign_service.telemetry.tally import Count, Tally
from scralign_service.telemetry.votes import SAMPLE_SIZE, Release, VoteWriter
from scralign_service.telemetry.windows import ALL_TIME, DAY, HOUR, WINDOWS, unix_now
from tests.support.stores import PostgreSQL, running

MODEL = "face"
DATABASES = ("SQLite", "PostgreSQL")
DEVICE_TYPES = 40
RUNTIMES = ("0.2.0", "0.2.1")
VERSIONS = 6
VERSION_SHARES = (0.1, 0.8, 0.1)  # at any time: stragglers, the main version and a roll-out
DAYS = 30
FRAMES_IN_BATCH = 1800  # a minute at 30 FPS


class Kind(NamedTuple):
    device_type: int
    runtime: str
    version: int


def database_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--database", choices=DATABASES, help="measure only on this one")


@contextmanager
def fleet_service(database: str) -> Iterator[tuple[Service, Backend]]:
    with ExitStack() as stack:
        settings: dict[str, Any] = {}
        if database == "PostgreSQL":
            settings["database_url"] = stack.enter_context(running(PostgreSQL)).new_database()
        service = stack.enter_context(serve(**settings))
        backend = stack.enter_context(open_backend(Settings(data_dir=service.data_dir, **settings)))
        stored = store_files(backend, TrainedModel(BUNDLED_MODEL.read_bytes(), {}, b""))
        with backend.sessions.begin() as session:
            for _ in range(VERSIONS):
                add_version(session, MODEL, stored, lineage={})
            promote(session, MODEL, "stable", VERSIONS - 1, actor="benchmark")
            promote(session, MODEL, "stable", VERSIONS, actor="benchmark", percent=10)
        yield service, backend


def installation(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()[:32]


def shares(days_ago: int = 0) -> dict[Kind, float]:
    """The n-th device type has 1/n of the first's devices. A version comes out every 8 days."""
    oldest = max(1, VERSIONS - 2 - days_ago // 8)
    weights = {
        Kind(device_type, runtime, oldest + offset): share / (device_type + 1)
        for device_type, runtime in product(range(DEVICE_TYPES), RUNTIMES)
        for offset, share in enumerate(VERSION_SHARES)
    }
    total = sum(weights.values())
    return {kind: weight / total for kind, weight in weights.items()}


def kinds_of_devices(count: int) -> list[Kind]:
    kinds, weights = zip(*shares().items(), strict=True)
    return [kinds[index] for index in np.random.default_rng(0).choice(len(kinds), count, p=weights)]


@cache
def batch(kind: Kind, frames: int = FRAMES_IN_BATCH) -> dict[str, Any]:
    """A tracker's frames: all fit a face, a fifth also search, and a few are interrupted."""
    rng = np.random.default_rng([kind.device_type, kind.version])
    typical_ns = 120_000 * 1.35 ** (kind.device_type * 7 % 11) * 0.96**kind.version
    alignment = rng.lognormal(np.log(typical_ns), 0.25, frames)
    detection = rng.lognormal(np.log(4 * typical_ns), 0.3, frames // 5)
    frame = 1.05 * alignment + rng.exponential(5 * typical_ns, frames) * (rng.random(frames) < 0.02)
    frame[: len(detection)] += detection
    return {
        "model": MODEL,
        "version": kind.version,
        "device_type": f"Type {kind.device_type + 1}",
        "os": "Linux 6.6",
        "runtime_version": kind.runtime,
        "kernel_target": "neon",
        "optimised": True,
        "simulated": True,
        "frame": histogram(frame),
        "detection": histogram(detection),
        "alignment": histogram(alignment),
        "delivery": {"gaps": frames, "total_ns": frames * 10**9 // 30},
        "faces": frames,
        "faces_lost": frames // 900,
        "confidence_sum": 0.97 * frames,
    }


def histogram(durations_ns: Any) -> dict[str, Any]:
    indices, counts = np.unique(np.ceil(16 * np.log2(durations_ns)) - 1, return_counts=True)
    buckets = dict(zip(indices.astype(int).tolist(), counts.tolist(), strict=True))
    return {"total_ns": int(durations_ns.sum()), "buckets": buckets}


@cache
def _reading(kind: Kind, frames: int) -> ScreenedBatch:
    return screen(Batch(id="made-up", **batch(kind, frames)), None, unix_now())


def store_history(backend: Backend, devices: int) -> None:
    """The rows that 30 days of reports would leave. Posting those would take days."""
    now = unix_now()
    with backend.sessions.begin() as session:
        connection = session.connection()
        releases = {
            each.version: Release.of(each.id, each.released_at)
            for each in session.scalars(live_versions(MODEL))
        }
        labels = {
            kind: Labels.of(
                releases[kind.version].version_id, _reading(kind, FRAMES_IN_BATCH).batch
            )
            for days_ago in range(0, DAYS, 8)
            for kind in shares(days_ago)
        }
        index = SeriesIndex(connection, list(labels.values()), backend.settings.max_label_sets)
        series = {kind: index.id_for(each, now - DAYS * DAY) for kind, each in labels.items()}
        put_rows(connection, Slot, _slots(series, devices, now))
        _store_votes(connection, releases, devices)
        known = connection.scalar(select(DeviceCount.devices)) or 0
        put_rows(connection, Device, list(_devices(series, devices))[known:])
        put_rows(connection, DeviceCount, [{"id": 1, "devices": devices}])


def _store_votes(connection: Connection, releases: dict[int, Release], devices: int) -> None:
    """Each device has run every version up to its own."""
    writer = VoteWriter(connection, [_reading(kind, FRAMES_IN_BATCH) for kind in shares()])
    seen: Counter[tuple[int, int]] = Counter()
    for number, kind in enumerate(kinds_of_devices(devices)):
        seen[kind.device_type, kind.version] += 1
        if seen[kind.device_type, kind.version] <= SAMPLE_SIZE:
            notes: dict[str, Any] = {}
            for version in range(1, kind.version + 1):
                made = _reading(kind._replace(version=version), FRAMES_IN_BATCH)
                own = made.batch.model_copy(update={"installation": installation(number)})
                writer.enter(notes, made._replace(batch=own), releases[version])
    writer.save()


def _slots(series: dict[Kind, int], devices: int, now: int) -> Iterator[dict[str, Any]]:
    """Each holds the shape of 54,000 frames, which fills more buckets than one batch does."""
    shares_by_age = cache(shares)

    @cache
    def packed(kind: Kind, share: float, seconds: int) -> bytes:
        minutes = min(seconds, DAYS * DAY) / 60
        tally = Tally(_reading(kind, 30 * FRAMES_IN_BATCH).tally.values.copy())
        tally.values *= devices * share * minutes / 30
        tally[Count.DEVICES] = round(devices * share)
        return tally.pack(stages=seconds == ALL_TIME.slot_seconds)

    for window in WINDOWS.values():
        seconds = window.slot_seconds
        slots: defaultdict[int, dict[Kind, float]] = defaultdict(dict)
        for time in range(now, max(window.start(now) - 1, now - DAYS * DAY), -min(seconds, DAY)):
            slots[window.slot(time)] |= shares_by_age((now - time) // DAY)
        for start, present in slots.items():
            for kind, share in present.items():
                key = {"series_id": series[kind], "seconds": seconds, "start": start}
                yield key | {"tally": packed(kind, share, seconds)}


def _devices(series: dict[Kind, int], count: int) -> Iterator[dict[str, Any]]:
    @cache
    def typical(kind: Kind) -> DeviceState:
        reading = _reading(kind, 30 * FRAMES_IN_BATCH)
        device = DeviceState.first_seen_in("", reading, series[kind])
        for _ in range(REMEMBERED_IDS):
            device.note_batch(reading)
        device.add_frames(reading, series[kind])
        device.visit(series[kind], reading.time)
        return device

    for number, kind in enumerate(kinds_of_devices(count)):
        yield vars(replace(typical(kind), installation=installation(number)))


def store_usage_periods(backend: Backend) -> None:
    """As many as are kept, for every device so far."""
    places = union_all(*(select(literal(n).label("n")) for n in range(KEPT_PERIODS))).subquery()
    mean_us = 1e6 / Device.period_fps
    columns: dict[str, Any] = {
        "installation": Device.installation,
        "model": Device.model,
        "place": places.c.n,
        "time": Device.last_seen - HOUR * (places.c.n + 1),
        "version": literal(VERSIONS - 1),
        "frames": literal(60 * FRAMES_IN_BATCH),
        "fps": Device.period_fps,
        "delivered_fps": literal(30),
        **{f"p{percent}_us": times * mean_us for percent, times in ((50, 1), (95, 2), (99, 4))},
    }
    periods = select(*columns.values()).select_from(Device).join(places, true())
    with backend.engine.begin() as connection:
        connection.execute(insert(UsagePeriod).from_select(list(columns), periods))
