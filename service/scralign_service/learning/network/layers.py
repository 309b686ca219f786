"""Block-sparse layers in float, with their gradients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scralign._runtime import MAX_ACTIVATION
from scralign_service.learning.arrays import Bytes, Floats, Random
from scralign_service.learning.cascade.layout import Block, Wiring
from scralign_service.learning.network.quantisation import QuantisedBlock, quantise

# The float that a loaded unit's largest byte stands for: about what training gives a new one.
_LOADED_RANGE = 5


@dataclass(frozen=True)
class _Dense:
    block: Block
    weights: Floats
    gradient: Floats


def _span(layer: list[Block]) -> slice:
    return slice(layer[0].outputs.start, layer[-1].outputs.stop)


class Network:
    """Maps the runtime's activations to results. `parameters` and `gradient` are flat: weights
    first."""

    def __init__(
        self, wiring: Wiring, activations: Bytes, rng: Random, *, linear: bool, dropout: float = 0
    ) -> None:
        """`activations` are typical inputs, by which all inputs are centred and scaled."""
        self._wiring, self._linear, self._dropout, self._rng = wiring, linear, dropout, rng
        self._mean = np.zeros(wiring.activation_count, np.float32)
        self._unit = np.ones(wiring.activation_count, np.float32)
        for span in wiring.given:
            self._mean[span] = activations[:, span].mean(0)
            self._unit[span] = max(1, math.sqrt(activations[:256, span].var(0).mean()))

        layers = [*wiring.hidden, [wiring.final]]
        self.weight_count = sum(math.prod(block.shape) for block in wiring.blocks)
        ends = self.weight_count + np.cumsum(
            [0, *(sum(block.shape[1] for block in layer) for layer in layers)]
        )
        self.parameters, self.gradient = np.zeros((2, ends[-1]), np.float32)
        matrices = zip(self.by_block(self.parameters), self.by_block(self.gradient), strict=True)
        self._layers = [[_Dense(block, *next(matrices)) for block in layer] for layer in layers]
        self._biases = [(self.parameters[a:b], self.gradient[a:b]) for a, b in pairwise(ends)]
        for dense in (dense for layer in self._layers[:-1] for dense in layer):
            dense.weights[:] = rng.normal(0, 0.5 / math.sqrt(len(dense.weights)), dense.block.shape)
        self._values = self._activation_gradient = np.empty(
            (0, wiring.activation_count), np.float32
        )

    def by_block(self, flat: Floats) -> list[Floats]:
        """Views of each block's weights in an array that is laid out like `parameters`."""
        shapes = [block.shape for block in self._wiring.blocks]
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes]))
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]

    def block_inputs(self, activations: Bytes) -> list[Floats]:
        self.forward(activations)
        return [self._values[:, block.inputs] for block in self._wiring.blocks]

    def forward(self, activations: Bytes, *, training: bool = False) -> Floats:
        if len(self._values) != len(activations):
            self._values = np.zeros((len(activations), self._wiring.activation_count), np.float32)
            self._activation_gradient = np.zeros(self._values.shape, np.float32)
        values = self._values
        for span in self._wiring.given:
            gain = 1 / self._unit[span.start]
            np.multiply(activations[:, span], gain, out=values[:, span])
            values[:, span] -= gain * self._mean[span]
        self._kept: Floats | None = None
        for index, layer in enumerate(self._layers[:-1]):
            for dense in layer:
                np.matmul(
                    values[:, dense.block.inputs], dense.weights, out=values[:, dense.block.outputs]
                )
            outputs = values[:, _span(self._wiring.hidden[index])]
            outputs += self._biases[index][0]
            if not self._linear:
                np.maximum(outputs, 0, out=outputs)
            if index == 0 and training and self._dropout:
                # Whole descriptors drop out, as when a landmark is hidden.
                kept = self._rng.random((len(values), len(layer)), np.float32) >= self._dropout
                self._kept = np.repeat(
                    kept / np.float32(1 - self._dropout), layer[0].block.shape[1], 1
                )
                outputs *= self._kept
        final = self._layers[-1][0]
        return np.asarray(values[:, final.block.inputs] @ final.weights + self._biases[-1][0])

    def backward(self, result_gradient: Floats) -> None:
        """Fills `gradient` for the batch that `forward` saw last."""
        values, flow = self._values, self._activation_gradient
        first_hidden = self._wiring.given[0].stop
        flow[:, first_hidden:] = 0

        def pass_back(dense: _Dense, incoming: Floats) -> None:
            inputs = dense.block.inputs
            np.matmul(values[:, inputs].T, incoming, out=dense.gradient)
            if inputs.stop > first_hidden:
                flow[:, inputs] += incoming @ dense.weights.T

        pass_back(self._layers[-1][0], result_gradient)
        result_gradient.sum(0, out=self._biases[-1][1])
        for index in reversed(range(len(self._wiring.hidden))):
            span = _span(self._wiring.hidden[index])
            if not self._linear:
                flow[:, span] *= values[:, span] > 0
            if index == 0 and self._kept is not None:
                flow[:, span] *= self._kept
            flow[:, span].sum(0, out=self._biases[index][1])
            for dense in self._layers[index]:
                pass_back(dense, flow[:, dense.block.outputs])

    def load(self, blocks: Sequence[QuantisedBlock], scale: float) -> None:
        """The reverse of `quantised`: the results become those of the blocks, over `scale`."""
        step, remaining = 1 / self._unit, iter(blocks)
        for span in map(_span, self._wiring.hidden):
            step[span] = _LOADED_RANGE / MAX_ACTIVATION
        for layer, (layer_biases, _) in zip(self._layers, self._biases, strict=True):
            biases = []
            for dense, stored in zip(layer, remaining, strict=False):
                inputs, weights = dense.block.inputs, stored.weights * stored.scales
                gain = 1 / scale if stored.is_final else step[dense.block.outputs]
                dense.weights[:] = weights / step[inputs, None] * gain
                rounding = 0 if stored.is_final else 0.5
                biases.append((stored.biases - rounding + self._mean[inputs] @ weights) * gain)
            layer_biases[:] = np.concatenate(biases)

    def quantised(
        self, activations: Bytes, scale: Floats | float, shift: Floats | float = 0, *, bits: int = 8
    ) -> list[QuantisedBlock]:
        """Blocks whose results are this network's times `scale`, plus `shift`.

        Each activation gets the range that it takes on `activations`. `bits` is for the hidden
        layers' weights: the last layer's errors would go straight into the results.
        """
        self.forward(activations)
        # A float activation is (byte - zero) * step.
        zero, step = self._mean.copy(), 1 / self._unit
        for span in map(_span, self._wiring.hidden):
            low, high = self._values[:, span].min(0), self._values[:, span].max(0)
            low = 1.1 * np.minimum(low, 0)
            # A unit that is nearly silent here may not be on other faces.
            high = 1.1 * np.maximum(high, 0.3 * np.median(high) + 0.01)
            step[span] = (high - low) / MAX_ACTIVATION
            zero[span] = -low / step[span]
        typical = self._values / step + zero

        blocks = []
        for layer, (layer_biases, _) in zip(self._layers, self._biases, strict=True):
            is_final = layer is self._layers[-1]
            split = np.split(
                layer_biases, np.cumsum([dense.block.shape[1] for dense in layer])[:-1]
            )
            for dense, own_biases in zip(layer, split, strict=True):
                inputs, outputs = dense.block.inputs, dense.block.outputs
                gain, offset = (scale, shift) if is_final else (1 / step[outputs], zero[outputs])
                weights = dense.weights * step[inputs, None] * gain
                biases = own_biases * gain + offset - zero[inputs] @ weights
                blocks.append(
                    quantise(
                        dense.block,
                        weights,
                        biases,
                        typical[:, inputs],
                        is_final=is_final,
                        bits=8 if is_final else bits,
                    )
                )
        return blocks
