"""AdamW, run along the principal axes of each block's inputs.

Neighbouring histogram bins, and ReLU outputs, are strongly correlated, which makes for narrow
valleys. Adam scales each coordinate apart, so it only escapes those that lie along a coordinate.
"""

import math

import numpy as np
from scipy.linalg import eigh

from scralign_service.learning.arrays import Bytes, Floats
from scralign_service.learning.network.layers import Network
from scralign_service.learning.progress import Step

_KEEP_MOMENTUM, _KEEP_ENERGY = 0.9, 0.99
_WEIGHT_DECAY = 0.15
# For wider blocks, finding and applying the axes costs more than it gains.
MAX_ROTATED_INPUTS = 1536


class RotatedAdam:
    def __init__(self, network: Network) -> None:
        self._network, self._steps = network, 0
        size = len(network.parameters)
        self._momentum, self._energy, self._scratch = np.zeros((3, size), np.float32)
        self._gradients, self._updates = map(network.by_block, (network.gradient, self._scratch))
        self._axes: dict[int, Floats] = {}

    def find_axes(self, activations: Bytes, step: Step) -> None:
        momenta = self._network.by_block(self._momentum)
        for index, inputs in enumerate(self._network.block_inputs(activations)):
            if inputs.shape[1] <= MAX_ROTATED_INPUTS:
                axes = eigh(inputs.T @ inputs, driver="evd")[1]
                if index in self._axes:
                    momenta[index][:] = axes.T @ (self._axes[index] @ momenta[index])
                self._axes[index] = axes
                step.check_cancelled()

    def step(self, rate: float) -> None:
        """Uses up the network's gradient."""
        network, gradient, scratch = self._network, self._network.gradient, self._scratch
        for index, axes in self._axes.items():
            self._gradients[index][:] = axes.T @ self._gradients[index]

        self._steps += 1
        # Sums and not averages: their factors are folded into one below, which saves two passes.
        self._momentum *= _KEEP_MOMENTUM
        self._momentum += gradient
        self._energy *= _KEEP_ENERGY
        self._energy += np.square(gradient, out=scratch)
        # The floors keep a dead unit's state out of slow subnormal numbers.
        self._energy += 1e-16
        self._momentum += 1e-20
        np.divide(self._momentum, np.sqrt(self._energy, out=scratch), out=scratch)
        scratch *= (
            rate
            * ((1 - _KEEP_MOMENTUM) / (1 - _KEEP_MOMENTUM**self._steps))
            / math.sqrt((1 - _KEEP_ENERGY) / (1 - _KEEP_ENERGY**self._steps))
        )

        for index, axes in self._axes.items():
            self._updates[index][:] = axes @ self._updates[index]
        network.parameters[: network.weight_count] *= 1 - rate * _WEIGHT_DECAY
        network.parameters -= scratch
