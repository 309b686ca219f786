"""The stretches of time that can be asked for. Each is stored at a resolution of its own.

So a query reads at most 60 rows for a series, and a series never has more than 196.
"""

from typing import Literal, NamedTuple

from scralign_service.store.database import now

MINUTE, HOUR, DAY = 60, 3600, 86_400

WindowName = Literal["hour", "day", "week", "month", "year", "all"]


class Window(NamedTuple):
    slot_seconds: int
    slot_count: int

    def slot(self, time: int) -> int:
        """When the slot that holds this Unix time starts."""
        return time - time % self.slot_seconds

    def start(self, now: int) -> int:
        return self.slot(now) - (self.slot_count - 1) * self.slot_seconds


ALL_TIME = Window(2**40, 1)
WINDOWS: dict[WindowName, Window] = {
    "hour": Window(MINUTE, 60),
    "day": Window(HOUR, 24),
    "week": Window(6 * HOUR, 28),
    "month": Window(DAY, 30),
    "year": Window(7 * DAY, 53),
    "all": ALL_TIME,
}


def unix_now() -> int:
    return int(now().timestamp())
