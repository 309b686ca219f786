"""The Supervised Descent Method's regressor: one dense matrix, by ridge regression."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky

from scralign_service.learning.arrays import Flags, Floats, as_points
from scralign_service.learning.cascade.layout import Block
from scralign_service.learning.cascade.stage_samples import Moves
from scralign_service.learning.network.quantisation import QuantisedBlock, quantise
from scralign_service.learning.progress import Step

# The natural logarithm of the penalty, as a share of the inputs' mean variance.
_LOG_PENALTY_RANGE = (-5.0, 4.0)
TRIALS = 8
# The rows or columns that one BLAS call takes.
_PANEL = 512
# Chunks with missing points are gone through again, so they stay in memory.
_MISSING_POINT_ROUNDS, _MAX_KEPT_BYTES = 8, 500_000_000


def golden_section(cost: Callable[[float], float], low: float, high: float, steps: int) -> float:
    """The best of `steps` + 2 trials in search of a single minimum between `low` and `high`."""
    ratio = (math.sqrt(5) - 1) / 2
    left, right = high - ratio * (high - low), low + ratio * (high - low)
    left_cost, right_cost = cost(left), cost(right)
    for _ in range(steps):
        if left_cost < right_cost:
            high, right, right_cost = right, left, left_cost
            left = high - ratio * (high - low)
            left_cost = cost(left)
        else:
            low, left, left_cost = left, right, right_cost
            right = low + ratio * (high - low)
            right_cost = cost(right)
    return left if left_cost < right_cost else right


class NormalEquations:
    """Least squares over more rows than fit in memory."""

    def __init__(self, inputs: int, outputs: int) -> None:
        self._gram = np.zeros((inputs, inputs), np.float32, order="F")
        self._cross = np.zeros((inputs, outputs), np.float32)

    def add(self, inputs: Floats, targets: Floats, step: Step) -> None:
        for first in range(0, len(inputs), _PANEL):
            rows = inputs[first : first + _PANEL]
            self._gram = blas.ssyrk(1, rows.T, 1, self._gram, lower=True, overwrite_c=True)
            step(first / len(inputs))
        self._cross += inputs.T @ targets

    def solve(self, penalty: float, step: Step) -> Floats:
        return self.solver(penalty, step)(self._cross)

    def solver(self, penalty: float, step: Step) -> Callable[[Floats], Floats]:
        """From inputs.T @ targets to weights. `penalty` is relative to the diagonal's mean."""
        matrix = self._gram.copy(order="F")
        matrix[np.diag_indices_from(matrix)] += penalty * (self._gram.diagonal().mean() + 1e-6)
        _factorise(matrix, step)
        return partial(cho_solve, (matrix, True), check_finite=False)


def _factorise(matrix: Floats, step: Step) -> None:
    """Cholesky's lower triangle, in place. One LAPACK call could not be cancelled for a minute."""
    for first in range(0, len(matrix), _PANEL):
        panel, before = matrix[first:, first : first + _PANEL], matrix[first:, :first]
        panel -= before @ before[:_PANEL].T
        panel[:_PANEL] = corner = cholesky(panel[:_PANEL], lower=True, check_finite=False)
        panel[_PANEL:] = blas.strsm(1, corner, panel[_PANEL:], side=1, lower=True, trans_a=1)
        step(first / len(matrix))


class _Frame:
    """Centres chunks as the first one is centred, which stands in for an intercept."""

    def __init__(self, block: Block, first: Moves) -> None:
        self._block = block
        self.mean_input = first.activations[:, block.inputs].mean(0, np.float32)
        labelled = self.labelled(first)
        total = (self._padded(as_points(first.moves)) * labelled).sum(0)
        self.mean_target = total / np.maximum(labelled.sum(0, np.float32), 1)

    def inputs(self, chunk: Moves) -> Floats:
        return np.asarray(chunk.activations[:, self._block.inputs] - self.mean_input)

    def targets(self, chunk: Moves) -> Floats:
        return np.asarray(self._padded(as_points(chunk.moves)) - self.mean_target)

    def labelled(self, chunk: Moves) -> Flags:
        return self._padded(np.repeat(chunk.percent, 2, 1)) > 0

    def loss(self, chunk: Moves, weights: Floats) -> float:
        return chunk.loss(self.inputs(chunk) @ weights + self.mean_target, slice(None))[0]

    def _padded(self, values: Floats) -> Floats:
        flat = values.reshape(len(values), -1)
        return np.pad(flat, ((0, 0), (0, self._block.shape[1] - flat.shape[1])))


def fit_ridge(
    block: Block, chunks: Iterator[Moves], count: int, validation: Moves, unit: float, step: Step
) -> tuple[QuantisedBlock, float]:
    """The regressor whose penalty does best on `validation`, and its loss there."""
    first = next(chunks)
    frame, equations = _Frame(block, first), NormalEquations(*block.shape)
    incomplete: list[Moves] = []
    # Adding a row takes n² operations, and each trial's factorisation n³ / 3.
    adding, solving = step.parts([count * len(first.activations), TRIALS * block.shape[0] / 3])
    for chunk, part in zip(chain([first], chunks), adding.parts([1] * count), strict=True):
        if not chunk.percent.all():
            if len(incomplete) * chunk.activations.nbytes > _MAX_KEPT_BYTES:
                break
            incomplete.append(chunk)
        equations.add(frame.inputs(chunk), frame.targets(chunk), part)

    trials: dict[float, Floats] = {}
    parts = solving.parts([1] * TRIALS)

    def cost(log_penalty: float) -> float:
        trials[log_penalty] = equations.solve(math.exp(log_penalty), parts[len(trials)])
        return frame.loss(validation, trials[log_penalty])

    best = golden_section(cost, *_LOG_PENALTY_RANGE, TRIALS - 2)
    weights = trials[best]
    if incomplete:
        solve = equations.solver(math.exp(best), step.part(1, 1))
        weights = _without_guesses(weights, solve, frame, incomplete, step)
    loss = frame.loss(validation, weights)
    step.on_losses(frame.loss(first, weights), loss)
    biases = frame.mean_target - frame.mean_input @ weights
    typical = frame.mean_input[None]
    return quantise(block, weights * unit, biases * unit, typical, is_final=True), loss


def _without_guesses(
    weights: Floats,
    solve: Callable[[Floats], Floats],
    frame: _Frame,
    chunks: list[Moves],
    step: Step,
) -> Floats:
    """Takes the missing points' guessed moves back out of the least squares.

    Leaving them out from the start would need a Gram matrix for each point. Here each guess gives
    way to the regressor's own answer, again and again, until it pulls on nothing.
    """
    guessed = weights
    for _ in range(_MISSING_POINT_ROUNDS):
        change = np.zeros_like(weights)
        for chunk in chunks:
            inputs = frame.inputs(chunk)
            misses = inputs @ weights - frame.targets(chunk)
            change += inputs.T @ np.where(frame.labelled(chunk), 0, misses)
            step.check_cancelled()
        weights = guessed + solve(change)
    return weights
