"""How far a job of several steps has come, how long it has left, and how its losses fell."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# Expected seconds of work after which the pace so far is worth extrapolating.
_ENOUGH_FOR_AN_ESTIMATE = 1.0


class CurvePoint(NamedTuple):
    step: str
    fraction: float
    """Of the whole job."""
    training_loss: float
    """The mean since the point before."""
    validation_loss: float


class Progress(NamedTuple):
    fraction: float
    """Of the whole job's expected time. It never falls."""
    message: str
    step: str = ""
    seconds_left: float | None = None
    curves: tuple[CurvePoint, ...] = ()
    """Every point so far, those from before a checkpoint included."""
    step_fraction: float = 0.0


@dataclass(frozen=True)
class Step:
    """Call it with the fraction of the step that is done. It raises if the job is cancelled."""

    on_fraction: Callable[[float], None] = lambda _: None
    on_losses: Callable[[float, float], None] = lambda _training, _validation: None

    def __call__(self, fraction: float) -> None:
        self.on_fraction(fraction)

    def check_cancelled(self) -> None:
        """A chance to cancel, during work that is too short to have a share of its own."""
        self(0)

    def part(self, start: float, stop: float) -> "Step":
        return Step(lambda done: self(start + done * (stop - start)), self.on_losses)

    def parts(self, weights: Sequence[float]) -> list["Step"]:
        ends = [sum(weights[:count]) / (sum(weights) or 1) for count in range(len(weights) + 1)]
        return list(map(self.part, ends, ends[1:]))


class Steps:
    def __init__(
        self, seconds: Mapping[str, float], on_progress: Callable[[Progress], None] | None
    ) -> None:
        """`seconds` has each step's name and expected time, in their order."""
        self._seconds, self._on_progress = seconds, on_progress
        self._total = sum(seconds.values())
        self._began, self._skipped = time.monotonic(), 0.0
        self._name = self._message = ""
        self._before, self._step_fraction = 0.0, 0.0
        self.curves: tuple[CurvePoint, ...] = ()

    def begin(self, name: str, message: str | None = None) -> Step:
        self._move_to(name, message or name, 0.0)
        self.check_cancelled()
        return Step(self._advance, self._record)

    def resume_after(self, name: str, curves: tuple[CurvePoint, ...]) -> None:
        """Jumps over the steps that an earlier run finished, which say nothing of the pace."""
        worked = self._done
        self._move_to(name, f"Resumed after {name.lower()}", 1.0)
        self._skipped, self.curves = self._done - worked, curves
        self.check_cancelled()

    def check_cancelled(self) -> None:
        if not self._on_progress:
            return
        worked, seconds_left = self._done - self._skipped, None
        if worked > _ENOUGH_FOR_AN_ESTIMATE:
            seconds_left = (self._total - self._done) * (time.monotonic() - self._began) / worked
        fraction, name = self._done / self._total, self._name
        self._on_progress(
            Progress(fraction, self._message, name, seconds_left, self.curves, self._step_fraction)
        )

    @property
    def _done(self) -> float:
        return min(self._total, self._before + self._step_fraction * self._seconds[self._name])

    def _move_to(self, name: str, message: str, step_fraction: float) -> None:
        self._name, self._message, self._step_fraction = name, message, step_fraction
        self._before = sum(list(self._seconds.values())[: list(self._seconds).index(name)])

    def _advance(self, step_fraction: float) -> None:
        self._step_fraction = min(1.0, max(self._step_fraction, step_fraction))
        self.check_cancelled()

    def _record(self, training_loss: float, validation_loss: float) -> None:
        values = (self._done / self._total, training_loss, validation_loss)
        self.curves += (CurvePoint(self._name, *(float(f"{value:.5g}") for value in values)),)
