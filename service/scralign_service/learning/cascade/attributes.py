"""Depth, visibility and measures: one more small network on the last stage's activations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scralign._runtime import DESCRIPTOR_SIZE
from scralign_service.learning.arrays import Bytes, Floats, Random, as_points
from scralign_service.learning.augment.sampling import Sampler, perturbed_starts, prefetched
from scralign_service.learning.cascade.layout import head_wiring
from scralign_service.learning.export.model_file import Head, Model
from scralign_service.learning.network.descent import cross_entropy, descend
from scralign_service.learning.network.layers import Network
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.crops import Crops
from scralign_service.learning.samples.training_data import TrainingData
from scralign_service.learning.scheme import Scheme

ATTRIBUTE_EFFORT = 0.4
_HIDDEN_WIDTH, _DESCRIPTOR_WIDTH = 80, 32
_LEARNING_RATE = 2e-3
_FACES_IN_A_CHUNK, _STARTS_FOR_A_FACE = 768, 3
_START_SPREAD = 0.7
# Networks learn best when their targets are about 1. In box sides, and in a measure's own range.
_DEPTH_UNIT, _MEASURE_UNIT = 0.1, 0.3
# Below this miss, in those units, the loss is squared.
_SMALL_MISS = 0.15
_BINS, _BIN_WIDTH, _MAX_RARITY = 3, 0.9, 5
_LOSS_WEIGHTS = {Head.DEPTHS: 2.0, Head.VISIBILITY: 3.0, Head.MEASURES: 0.7}


@dataclass(frozen=True)
class _Targets:
    activations: Bytes
    values: Floats
    """(N, outputs); NaN where the labels do not say."""
    spans: dict[Head, slice]

    @cached_property
    def rarities(self) -> Floats:
        """Of each measure's value. A shut eye is rare, and is what a program waits for."""
        values = np.nan_to_num(self.values[:, self.spans[Head.MEASURES]], nan=-1)
        bins = np.clip(np.floor(values / _BIN_WIDTH), -1, _BINS - 1).astype(int) + 1
        counts = np.column_stack([np.bincount(each)[each] for each in bins.T])
        return np.asarray(np.minimum(len(values) / (_BINS * counts), _MAX_RARITY), np.float32)

    def loss(self, results: Floats, rows: slice) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros(results.shape, np.float32)
        for head, span in self.spans.items():
            values = self.values[rows, span]
            weights = ~np.isnan(values) * np.float32(_LOSS_WEIGHTS[head] / values.size)
            if head is Head.MEASURES:
                weights *= self.rarities[rows]
            if head is Head.VISIBILITY:
                losses, slopes = cross_entropy(results[:, span], np.nan_to_num(values))
            else:
                misses = np.nan_to_num(results[:, span] - values)
                losses = np.hypot(misses, _SMALL_MISS)
                slopes = misses / losses
            total += float((weights * losses).sum())
            gradient[:, span] = weights * slopes
        return total, gradient


class _AttributeSamples:
    def __init__(self, data: TrainingData, model: Model) -> None:
        self._data, self._sampler, points = data, Sampler(model), len(model.mean_shape)
        self._measures = list((data.scheme.measures or {}).values())
        sizes = [
            len(self._measures) if head is Head.MEASURES else points for head in data.attributes
        ]
        self.spans = {
            head: slice(end - size, end)
            for head, size, end in zip(
                data.attributes, sizes, np.cumsum(sizes).tolist(), strict=True
            )
        }
        self.units = np.ones(sum(sizes), np.float32)
        if span := self.spans.get(Head.DEPTHS):
            self.units[span] = _DEPTH_UNIT * model.stages[-1].layout.view.box_pixels
        if span := self.spans.get(Head.MEASURES):
            spreads = np.nanmax(self._measured(data.training.spaced(256)), 0, initial=1e-3)
            self.units[span] = _MEASURE_UNIT * spreads

    def make(self, rng: Random) -> _Targets:
        # A warp would change the look of a pose, and not its depths.
        return self.targets(self._data.draw(_FACES_IN_A_CHUNK, rng, warped=False), rng)

    def _measured(self, crops: Crops) -> Floats:
        points = np.dstack([as_points(crops.shapes), np.nan_to_num(crops.depths)])
        points[~crops.labelled] = np.nan
        columns = [
            np.where(crops.visible[:, each.points].mean(1) < 0.5, np.nan, each.of(points))
            for each in self._measures
        ]
        return np.column_stack(columns)

    def targets(self, crops: Crops, rng: Random) -> _Targets:
        starts = perturbed_starts(crops.poses, _STARTS_FOR_A_FACE, _START_SPREAD, rng)
        seen = self._sampler.run(crops.images, starts)
        values = np.empty((*starts.shape[:2], len(self.units)), np.float32)
        for head, span in self.spans.items():
            if head is Head.DEPTHS:
                values[..., span] = crops.depths[:, None] / np.abs(seen.steps)
            else:
                each = crops.visible if head is Head.VISIBILITY else self._measured(crops)
                values[..., span] = each[:, None]
        count = seen.steps.size
        order = rng.permutation(count)
        activations = seen.activations.reshape(count, -1)[order]
        return _Targets(activations, (values / self.units).reshape(count, -1)[order], self.spans)


def _descriptors_on_measures(model: Model, scheme: Scheme) -> list[slice]:
    """The stage keeps only what moves the points, and a shut eye's are hardly moved."""
    places = model.mean_shape[[point for point, _ in model.stages[-1].layout.probes]]
    middles = (model.mean_shape[each.points].mean() for each in (scheme.measures or {}).values())
    nearest = sorted({int(np.abs(places - middle).argmin()) for middle in middles})
    return [slice(n * DESCRIPTOR_SIZE, (n + 1) * DESCRIPTOR_SIZE) for n in nearest]


def add_attribute_heads(model: Model, data: TrainingData, rng: Random, step: Step) -> Model:
    stage, samples = model.stages[-1], _AttributeSamples(data, model)
    inputs = [(stage.layout.wiring.features, _HIDDEN_WIDTH)]
    inputs += [(span, _DESCRIPTOR_WIDTH) for span in _descriptors_on_measures(model, data.scheme)]
    wiring = head_wiring(inputs, stage.activation_count, stage.result_count, len(samples.units))
    validation, typical = samples.targets(data.validation, rng), samples.make(rng).activations
    step.check_cancelled()
    network = Network(wiring, typical, rng, linear=False)
    count = data.chunk_count(ATTRIBUTE_EFFORT, _FACES_IN_A_CHUNK * _STARTS_FOR_A_FACE)
    descend(network, prefetched(samples.make, count, rng), count, validation, _LEARNING_RATE, step)
    scales = np.pad(samples.units, (0, wiring.final.shape[1] - len(samples.units)))
    offsets = {head: span.start for head, span in samples.spans.items()}
    return model.with_heads(
        network.quantised(typical, scales, bits=data.settings.weight_bits), offsets
    )
