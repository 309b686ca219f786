"""A steady flow of telemetry batches from a simulated fleet, on loopback.

Batches are sent on a fixed schedule, and a batch's wait counts from when it was due, so a service
that falls behind cannot slow the load down. Half of the devices are new to the service.
"""

import argparse
import asyncio
import gc
import json
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import httpx
import numpy as np
import psutil
import uvloop

from benchmarks import simulated_fleet as fleet
from benchmarks.report import Target, print_table, print_targets
from benchmarks.serving import Service

DEVICES = 60_000
MAX_CONNECTIONS = 256
REPEAT_EVERY = 50  # as if the answer had been lost
WATCH_SECONDS = 10


class Result(NamedTuple):
    sent: int
    rate: float
    waits_ms: list[float]
    answers: Counter[str]
    frames_counted: int
    service_cores: float


def requests(token: str, count: int) -> Iterator[bytes]:
    @cache
    def fields(kind: fleet.Kind) -> str:
        return json.dumps(fleet.batch(kind), separators=(",", ":"))[1:]

    kinds = fleet.kinds_of_devices(DEVICES)
    for number in np.resize(np.random.default_rng(1).permutation(DEVICES), count).tolist():
        now = int(time.time())
        body = (
            f'{{"id":"{uuid.uuid4().hex}","installation":"{fleet.installation(number)}",'
            f'"recorded_at":{now},{fields(kinds[number])}'
        )
        yield (
            f"POST /v1/telemetry HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            f"Scralign-Sent-At: {now}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}"
        ).encode()


class Load:
    """Writes to bare sockets, since an HTTP library would take as much CPU as the service."""

    def __init__(self, url: httpx.URL, rate: int) -> None:
        self.waits_ms: list[float] = []
        self.answers: Counter[str] = Counter()
        self._url, self._rate = url, rate
        self._due: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def run(self, messages: list[bytes]) -> float:
        """Returns the seconds from the first batch to the last answer."""
        async with asyncio.TaskGroup() as group:
            connections = [group.create_task(self._connection()) for _ in range(MAX_CONNECTIONS)]
            await asyncio.sleep(0.5)
            began = time.perf_counter()
            for number, message in enumerate(messages):
                due = began + number / self._rate
                if (early := due - time.perf_counter()) > 0:
                    await asyncio.sleep(early)
                for _ in range(2 if number % REPEAT_EVERY == 0 else 1):
                    self._due.put_nowait((min(due, time.perf_counter()), message))
            await self._due.join()
            for connection in connections:
                connection.cancel()
        return time.perf_counter() - began

    async def _connection(self) -> None:
        reader, writer = await asyncio.open_connection(self._url.host, self._url.port)
        try:
            while True:
                due, message = await self._due.get()
                writer.write(message)
                head = await reader.readuntil(b"\r\n\r\n")
                length = int(head.partition(b"content-length:")[2].split()[0])
                self.answers[(await reader.readexactly(length)).decode()] += 1
                self.waits_ms.append(1000 * (time.perf_counter() - due))
                self._due.task_done()
        finally:
            writer.close()


async def watch(http: httpx.Client) -> None:
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        (await asyncio.to_thread(http.get, "/dashboard")).raise_for_status()


async def send(service: Service, load: Load, messages: list[bytes], watched: bool) -> float:
    with service.http() as http:
        http.post("/dashboard/login", data={"token": service.token})
        async with asyncio.TaskGroup() as group:
            viewers = [group.create_task(watch(http)) for _ in range(watched)]
            seconds = await load.run(messages)
            for viewer in viewers:
                viewer.cancel()
    return seconds


def count_frames(http: httpx.Client) -> int:
    return sum(group["frames"] for group in http.get("/v1/telemetry/summary").json()["groups"])


def measure(database: str, rate: int, seconds: int, watched: bool) -> Result:
    with fleet.fleet_service(database) as (service, backend), service.http() as http:
        fleet.store_history(backend, DEVICES // 2)
        token = http.post("/v1/tokens", json={"name": "fleet", "model": fleet.MODEL}).json()[
            "token"
        ]
        messages, load = list(requests(token, rate * seconds)), Load(httpx.URL(service.url), rate)
        frames_before, process = count_frames(http), psutil.Process(service.process.pid)
        gc.freeze()
        process.cpu_percent()
        elapsed = uvloop.run(send(service, load, messages, watched))
        cores = process.cpu_percent() / 100
        frames = count_frames(http) - frames_before
    return Result(
        len(messages), len(messages) / elapsed, load.waits_ms, load.answers, frames, cores
    )


def targets(database: str, result: Result) -> list[Target]:
    miscounted = abs(result.frames_counted / fleet.FRAMES_IN_BATCH - result.sent)
    wrong_answers = abs(result.answers['{"duplicate":false}'] - result.sent)
    wrong_answers += abs(result.answers['{"duplicate":true}'] - result.sent // REPEAT_EVERY)
    return [
        Target(f"{database}: p99, ms", float(np.percentile(result.waits_ms, 99)), "under", 100),
        Target(f"{database}: batches lost or doubled", round(miscounted), "at most", 0),
        Target(f"{database}: wrong answers", wrong_answers, "at most", 0),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    fleet.database_option(parser)
    parser.add_argument("--rate", type=int, default=1000, help="batches a second")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--watched", action="store_true", help="keep the Fleet page refreshing")
    options = parser.parse_args()
    results = {
        database: measure(database, options.rate, options.seconds, options.watched)
        for database in ([options.database] if options.database else fleet.DATABASES)
    }
    header = ("", "batches", "a second", "p50 ms", "p99 ms", "longest ms", "API CPU ms each")
    rows = [
        (
            name,
            each.sent,
            each.rate,
            *np.percentile(each.waits_ms, [50, 99, 100]),
            1000 * each.service_cores / each.rate,
        )
        for name, each in results.items()
    ]
    print_table(f"Intake at {options.rate:,} batches a second", header, rows)
    print_targets([target for item in results.items() for target in targets(*item)])


if __name__ == "__main__":
    main()
