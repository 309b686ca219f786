"""Monte Carlo starts, and what the runtime sees from them."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from scralign import _runtime
from scralign._parallel import run_ahead
from scralign_service.learning.arrays import Bytes, Floats, Random, Shapes
from scralign_service.learning.export.model_file import Model

T = TypeVar("T")
_THREADS = 2

# The farthest starts, at a spread of 1: in box sides, in log scale and in radians.
_SHIFT, _ZOOM, _ROLL = 0.17, 0.3, math.radians(55)
# In box sides.
_PART_SIDES, _PART_REACH = (0.2, 0.45), 0.45


def perturbed_starts(poses: Shapes, count: int, spread: float, rng: Random) -> Shapes:
    """(N, count, 2) poses around each of (N, 2). Half stay near, as most real boxes do."""
    size = (len(poses), count)

    def draw(limit: float, reach: Floats) -> Floats:
        return spread * limit * reach * rng.uniform(-1, 1, size)

    reach = np.where(rng.random(size) < 0.5, 0.35, 1)
    turn = np.exp(draw(_ZOOM, reach) + 1j * draw(_ROLL, np.where(rng.random(size) < 0.5, 0.25, 1)))
    shift = draw(_SHIFT, reach) + 1j * draw(_SHIFT, reach)
    side, centre = poses[:, :1], poses[:, 1:]
    return np.stack([side * turn, centre + side * shift], -1).astype(np.complex64)


def part_starts(
    images: Bytes, poses: Shapes, count: int, scanner: "Sampler | None", rng: Random
) -> Shapes:
    """(N, count, 2) boxes on mere parts of each face, which no unlabelled face can be in.

    They are those that the scanner takes for faces, as far as there are any.
    """
    size = (len(poses), count)
    side, centre = poses[:, :1], poses[:, 1:]
    shift = rng.uniform(-1, 1, size) + 1j * rng.uniform(-1, 1, size)
    sides = side * rng.uniform(*_PART_SIDES, size)
    starts = np.stack([sides, centre + _PART_REACH * side * shift], -1).astype(np.complex64)
    if scanner:
        found = np.zeros((len(poses), 2 * count + 4, 2), np.complex64)
        smallest = _PART_SIDES[0] * rng.uniform(0.8, 1.2) * np.median(np.abs(side))
        logits = scanner.scan(images, max(_runtime.SMALLEST_FACE, smallest), found)
        is_part = np.isfinite(logits) & (np.abs(found[..., 0] / side) < _PART_SIDES[1])
        is_part &= np.abs((found[..., 1] - centre) / side) < 1.4 * _PART_REACH
        for own, parts, taken in zip(starts, found, is_part, strict=True):
            own[: taken.sum()] = parts[taken][:count]
    return starts


@dataclass(frozen=True)
class Observations:
    """Of the last stage, for M images with S starts each."""

    activations: Bytes
    """(M, S, activations)"""
    steps: Shapes
    """(M, S, 1): one canvas pixel to the right, in the image frame."""
    shapes: Shapes
    """(M, S, P), after the stage; unmoved if it has no weights yet."""
    presence_logits: Floats
    """(M, S), if the stage has a quality head. Without a presence, they are the confidence's."""


def activation_rows(seen: Iterable[Observations]) -> Bytes:
    """One row for each start on each image."""
    return np.concatenate(
        [each.activations.reshape(-1, each.activations.shape[-1]) for each in seen]
    )


class Sampler:
    """The runtime, stopped before the model's last stage or just after it."""

    def __init__(self, model: Model) -> None:
        self._native = _runtime.Sampler(model.to_bytes())
        self._point_count = len(model.mean_shape)
        self._activation_count = model.stages[-1].activation_count

    def advance(self, images: Bytes, starts: Shapes) -> Shapes:
        """States (M, S, 2, P): the shape that the last canvas is drawn for, and the current one."""
        states = np.empty((*starts.shape[:2], 2, self._point_count), np.complex64)
        self._native.advance(images, starts, states)
        return states

    def observe(self, images: Bytes, states: Shapes) -> Observations:
        size = states.shape[:2]
        activations = np.empty((*size, self._activation_count), np.uint8)
        steps = np.empty(size, np.complex64)
        shapes = np.empty((*size, self._point_count), np.complex64)
        logits = np.empty(size, np.float32)
        self._native.observe(images, states, activations, steps, shapes, logits)
        return Observations(activations, steps[..., None], shapes, logits)

    def run(self, images: Bytes, starts: Shapes) -> Observations:
        return self.observe(images, self.advance(images, starts))

    def scan(self, images: Bytes, min_size: float, poses: Shapes) -> Floats:
        """Overwrites `poses` (M, S, 2) with the detector's best candidates, as far as it has any.

        Returns their logits, and minus infinity for the rest.
        """
        logits = np.full(poses.shape[:2], -np.inf, np.float32)
        self._native.scan(images, min_size, poses, logits)
        return logits


def prefetched(make: Callable[[Random], T], count: int, rng: Random) -> Iterator[T]:
    """Makes items ahead on other threads. Each has its own generator, so timing changes nothing."""
    generators = (rng.spawn(1)[0] for _ in range(count))
    return (future.result() for _, future in run_ahead(make, generators, _THREADS))
