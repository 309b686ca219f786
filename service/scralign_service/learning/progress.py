"""One running fraction for a job of several steps."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    fraction: float
    message: str


class Steps:
    def __init__(self, total_weight: float, on_progress: Callable[[Progress], None] | None) -> None:
        self._total, self._begun, self._on_progress = total_weight, 0.0, on_progress

    def begin(self, message: str, weight: float) -> Callable[[float], None]:
        """Returns the function that takes this step's own fraction."""
        before = self._begun
        self._begun += weight

        def report(fraction: float) -> None:
            if self._on_progress:
                self._on_progress(
                    Progress(min(1, (before + fraction * weight) / self._total), message)
                )

        report(0)
        return report
