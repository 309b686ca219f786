"""What a benchmark needs from an aligner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.cases import Case, Points
from benchmarks.timing import Call


class Method(ABC):
    path: Path

    @abstractmethod
    def bind(self, case: Case) -> Call:
        """The library's own call, its arguments ready, so that no adapter code is timed."""

    @abstractmethod
    def align(self, case: Case) -> Points:
        """Points in the data set's order; NaN for those that the model does not predict."""

    @property
    def megabytes(self) -> float:
        return self.path.stat().st_size / 1e6

    def calls(self, cases: Sequence[Case]) -> list[Call]:
        return [self.bind(case) for case in cases]

    def predict(self, cases: Sequence[Case]) -> Points:
        return np.stack([self.align(case) for case in cases])
