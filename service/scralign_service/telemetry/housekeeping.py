"""What each API process does beside answering. Any number of them may do it at once."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from fastapi import FastAPI
from sqlalchemy import func, select

from scralign_service import background
from scralign_service.store.backend import Backend
from scralign_service.telemetry.flags import halt_flagged_rollouts
from scralign_service.telemetry.intake import Intake, Writer
from scralign_service.telemetry.retention import Change, overdue_changes, read_column
from scralign_service.telemetry.tables import PendingBatch
from scralign_service.telemetry.windows import roll_up, unix_now

ROLL_UP_SECONDS = 3
RETENTION_SECONDS = 300
# Batches wait while a roll-up holds the lock, so it takes few series at a time.
SERIES_AT_ONCE = 12
# After each change, in multiples of its time. Without a pause, batches would pile up behind them.
PAUSE_RATIO = 2
MAX_PAUSE_SECONDS = 0.25  # a longer change was waiting for the database, and not working


def apply_changes(backend: Backend, writer: Writer, changes: Iterable[Change]) -> None:
    for change in changes:
        began = time.monotonic()
        writer.transact(change).result()
        if backend.stopping.wait(min(PAUSE_RATIO * (time.monotonic() - began), MAX_PAUSE_SECONDS)):
            return


def roll_ups(backend: Backend) -> Iterable[Change]:
    by_size = select(PendingBatch.series_id).group_by(PendingBatch.series_id).order_by(func.count())
    waiting = read_column(backend, by_size)
    turns = math.ceil(len(waiting) / SERIES_AT_ONCE)
    # Dealt out like cards, so that no one turn gets all the busy series.
    return (partial(roll_up, waiting[turn::turns], unix_now()) for turn in range(turns))


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        writer = app.state.telemetry_writer = stack.enter_context(Writer(app.state.backend))
        intake = app.state.intake = Intake(app.state.backend, writer)
        stack.callback(asyncio.create_task(intake.run()).cancel)

        def roll_up_and_watch(backend: Backend) -> None:
            apply_changes(backend, writer, roll_ups(backend))
            with backend.sessions.begin() as session:
                halt_flagged_rollouts(session)

        def retain(backend: Backend) -> None:
            apply_changes(backend, writer, overdue_changes(backend, unix_now()))

        await stack.enter_async_context(background.every(ROLL_UP_SECONDS, roll_up_and_watch)(app))
        await stack.enter_async_context(background.every(RETENTION_SECONDS, retain)(app))
        yield
