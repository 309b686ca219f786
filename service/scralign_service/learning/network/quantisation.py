"""From float weights to the runtime's int8 blocks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scralign_service.learning.arrays import Floats
from scralign_service.learning.cascade.layout import Block


@dataclass(frozen=True)
class QuantisedBlock:
    """outputs = (activations[block.inputs] @ weights) * scales + biases"""

    block: Block
    is_final: bool
    weights: NDArray[np.int8]
    scales: Floats
    biases: Floats


def quantise(
    block: Block, weights: Floats, biases: Floats, mean_inputs: Floats, *, is_final: bool
) -> QuantisedBlock:
    """`weights` and `biases` map activations, as bytes, to activations or results."""
    scales = np.maximum(np.abs(weights).max(0), 1e-20) / 127
    integers = np.rint(weights / scales)
    # Inputs are never negative, so rounding errors would add up to an offset.
    biases = biases + mean_inputs @ (weights - integers * scales)
    if not is_final:
        biases = biases + 0.5  # the runtime rounds down
    return QuantisedBlock(block, is_final, integers.astype(np.int8), scales, biases)
