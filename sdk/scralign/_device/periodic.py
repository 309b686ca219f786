"""Work that a background thread does at intervals and on request."""

import logging
import random
import threading
from collections.abc import Callable
from concurrent.futures import Future

from scralign._errors import InputError, ModelError, ServiceError, UnreachableError
from scralign._lifecycle import reset_after_fork
from scralign._protocol import protocol

logger = logging.getLogger("scralign")
_random = random.SystemRandom()  # leaves the program's own seeded sequence alone


class PeriodicTask:
    """One run at a time. Each failure of the service in a row doubles the wait for the next."""

    def __init__(
        self, purpose: str, work: Callable[[], None], prepare: Callable[[], None] = lambda: None
    ) -> None:
        """`prepare` comes before each run, and at each interval that a back-off skips."""
        self._purpose = purpose
        self._work = work
        self._prepare = prepare
        self._interval: float | None = None
        self._stopped = False
        self._back_off = self._intervals_left = 1
        self._reset()
        reset_after_fork(self._reset, starts_threads=True)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._requested: Future[None] | None = None
        self._has_thread = False
        if self._interval and not self._stopped:
            self.repeat(self._interval)

    def repeat(self, interval: float) -> None:
        with self._changed:
            self._interval = interval
            self._wake()

    def request(self) -> Future[None]:
        """The outcome of a run that begins after this call. Callers who wait together share it."""
        with self._changed:
            if self._stopped:
                raise InputError("the client is closed")
            self._requested = self._requested or Future()
            self._wake()
            return self._requested

    def stop(self) -> None:
        """Does not wait for a run that is under way."""
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def _wake(self) -> None:
        self._changed.notify()
        if not self._has_thread:
            threading.Thread(target=self._serve, name="scralign", daemon=True).start()
            self._has_thread = True

    def _serve(self) -> None:
        while True:
            with self._changed:
                if self._interval:
                    pause = protocol.jittered(self._interval, _random.random())
                    self._changed.wait_for(lambda: self._requested or self._stopped, pause)
                outcome, self._requested = self._requested, None
                if not outcome and (self._stopped or not self._interval):
                    self._has_thread = False
                    return
            try:
                self._run(is_requested=outcome is not None)
            except Exception as error:
                if outcome:
                    outcome.set_exception(error)
                elif not self._stopped:
                    self._log(error)
            else:
                if outcome:
                    outcome.set_result(None)

    def _run(self, *, is_requested: bool) -> None:
        self._prepare()
        self._intervals_left -= 1
        if self._intervals_left > 0 and not is_requested:
            return
        try:
            self._work()
        except ServiceError:
            self._back_off = self._intervals_left = protocol.back_off(self._back_off, True)
            raise
        self._back_off = self._intervals_left = protocol.back_off(self._back_off, False)

    def _log(self, error: Exception) -> None:
        # Being offline is ordinary, and a bad model was announced when it was dropped.
        is_news = not isinstance(error, UnreachableError | ModelError)
        level = logging.WARNING if is_news else logging.INFO
        logger.log(level, "scralign: could not %s: %s", self._purpose, error)
