"""Work that an API process repeats for as long as it runs."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from fastapi import FastAPI

from scralign_service.store.backend import Backend
from scralign_service.store.outages import describe_outage

logger = logging.getLogger(__name__)


def every(
    seconds: float, *tasks: Callable[[Backend], object]
) -> Callable[[FastAPI], AbstractAsyncContextManager[None]]:
    """A router's lifespan, in which a thread runs the tasks at the start and after each pause."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()

        def repeat() -> None:
            while not stop.is_set():
                for task in tasks:
                    _run_logging_errors(task, app.state.backend)
                stop.wait(seconds)

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            await asyncio.to_thread(thread.join)

    return lifespan


def _run_logging_errors(task: Callable[[Backend], object], backend: Backend) -> None:
    try:
        task(backend)
    except Exception as error:
        if outage := describe_outage(error):
            logger.warning(outage.message, extra={"task": task.__name__})
        else:
            logger.exception("a background task failed", extra={"task": task.__name__})
