"""Group commit: batches that arrive together share one transaction, and one wait for the disk."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from prometheus_client import Counter
from sqlalchemy.orm import Session

from scralign_service.errors import TooFrequentError
from scralign_service.store.backend import Backend
from scralign_service.store.database import lock
from scralign_service.telemetry.recording import BatchOutcome, record
from scralign_service.telemetry.screening import ScreenedBatch
from scralign_service.telemetry.tables import LOCK

MAX_WAITING = 5000
MAX_GROUP = 250
# The least time from one group's start to the next one's. Fewer, larger groups cost less.
GROUP_SECONDS = 0.025

_BATCHES = Counter("scralign_telemetry_batches", "Telemetry batches, by outcome.", ["outcome"])

T = TypeVar("T")


class Writer(ThreadPoolExecutor):
    """The one thread that changes telemetry in this process, so that its writers take turns."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(1, "telemetry")
        self._sessions = backend.sessions

    def transact(self, change: Callable[[Session], T]) -> Future[T]:
        def run() -> T:
            with self._sessions.begin() as session:
                lock(session, LOCK)
                return change(session)

        return self.submit(run)


class Intake:
    def __init__(self, backend: Backend, writer: Writer) -> None:
        self._settings = backend.settings
        self._writer = writer
        self._waiting: asyncio.Queue[tuple[ScreenedBatch, asyncio.Future[BatchOutcome]]] = (
            asyncio.Queue()
        )

    async def store(self, reading: ScreenedBatch) -> BatchOutcome:
        """Returns once the batch is committed."""
        if self._waiting.qsize() >= MAX_WAITING:
            raise TooFrequentError("too many batches are waiting for the database")
        outcome: asyncio.Future[BatchOutcome] = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((reading, outcome))
        return await outcome

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        while True:
            group = [await self._waiting.get()]
            started = clock()
            while len(group) < MAX_GROUP and not self._waiting.empty():
                group.append(self._waiting.get_nowait())
            await self._commit(group)
            # A lone sender, emptying its spool, has nobody to wait for.
            if 0 < self._waiting.qsize() < MAX_GROUP:
                await asyncio.sleep(started + GROUP_SECONDS - clock())

    async def _commit(
        self, group: list[tuple[ScreenedBatch, asyncio.Future[BatchOutcome]]]
    ) -> None:
        readings, answers = [reading for reading, _ in group], [answer for _, answer in group]
        stored = self._writer.transact(lambda session: record(session, readings, self._settings))
        try:
            outcomes = await asyncio.wrap_future(stored)
        except Exception as error:
            for answer in answers:
                if not answer.cancelled():
                    answer.set_exception(error)
            return
        for answer, outcome in zip(answers, outcomes, strict=True):
            _BATCHES.labels(outcome.name.lower()).inc()
            if not answer.cancelled():
                answer.set_result(outcome)
