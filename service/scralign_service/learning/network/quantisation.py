"""From float weights to the runtime's blocks of 8 or 4 bits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky

from scralign_service.learning.arrays import Floats
from scralign_service.learning.cascade.layout import Block

# Shares of a column's largest weight that the grid may reach. Clipping a few makes the rest finer.
_REACHES = np.array([0.45, 0.55, 0.67, 0.82, 1])
_DAMPING = 0.02


@dataclass(frozen=True)
class QuantisedBlock:
    """outputs = (activations[block.inputs] @ weights) * scales + biases"""

    block: Block
    is_final: bool
    weights: NDArray[np.int8]
    scales: Floats
    biases: Floats


def quantise(
    block: Block, weights: Floats, biases: Floats, inputs: Floats, *, is_final: bool, bits: int = 8
) -> QuantisedBlock:
    """`weights` and `biases` map activations, as bytes, to activations or results.

    `inputs` are typical activations, one sample in each row.
    """
    largest = np.maximum(np.abs(weights).max(0), 1e-20)
    if bits == 8:
        scales = largest / 127
        integers = np.rint(weights / scales)
    else:
        integers, scales = _round_to_4_bits(weights, largest, inputs)
    # Inputs are never negative, so rounding errors would add up to an offset.
    biases = biases + inputs.mean(0) @ (weights - integers * scales)
    if not is_final:
        biases = biases + 0.5  # the runtime rounds down
    return QuantisedBlock(block, is_final, integers.astype(np.int8), scales, biases)


def _round_to_4_bits(weights: Floats, largest: Floats, inputs: Floats) -> tuple[Floats, Floats]:
    """Inputs are correlated, so the weights not yet rounded can make up for those that are.

    This is Babai's nearest plane, under the inputs' covariance.
    """
    covariance = np.cov(inputs.T)
    variances = covariance.diagonal()
    order = np.argsort(variances, kind="stable")
    covariance = covariance[np.ix_(order, order)]
    root = cholesky(covariance + (_DAMPING * variances.mean() + 1e-6) * np.eye(len(order)))
    feedback = root / root.diagonal()[:, None]

    scales = np.outer(_REACHES, largest / 7.5).ravel()
    wanted = np.tile(weights[order], len(_REACHES)) / scales
    integers, misses = np.zeros((2, *wanted.shape))
    for row in reversed(range(len(order))):
        amended = wanted[row] + feedback[row, row + 1 :] @ misses[row + 1 :]
        integers[row] = np.clip(np.rint(amended), -8, 7)
        misses[row] = wanted[row] - integers[row]
    errors = np.linalg.norm(root @ misses, axis=0) * scales
    best = errors.reshape(len(_REACHES), -1).argmin(0) * len(largest) + np.arange(len(largest))
    return integers[np.argsort(order)][:, best], scales[best]
