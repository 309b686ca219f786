"""What training has learned so far, as a file from which it can go on.

A file is a SHA-256 and then NumPy's .npz of plain arrays. The hash covers a fingerprint of the
inputs too, so one comparison rejects a damaged file and one that belongs to another job.
"""

import hashlib
import io
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import scralign
from scralign._whole_files import write_whole
from scralign_service.learning.arrays import Floats
from scralign_service.learning.cascade.layout import Block
from scralign_service.learning.network.quantisation import QuantisedBlock
from scralign_service.learning.progress import CurvePoint, Step

_SUFFIX = ".checkpoint"
_HASH_SIZE = 32
_BYTES_BETWEEN_CHECKS = 2**25


@dataclass(frozen=True)
class StepResult:
    """What one finished step learned. The rest of it follows from the inputs."""

    networks: list[list[QuantisedBlock]]
    figures: list[float]
    """A stage's validation error, or the thresholds of a detector's tiers."""
    painted: list[Floats] = field(default_factory=list)
    """The unlabelled faces that the detector found in the negatives, and in the held-out ones."""


@dataclass(frozen=True)
class Checkpoint:
    finished: dict[str, StepResult] = field(default_factory=dict)
    """By the step's name, in order."""
    curves: tuple[CurvePoint, ...] = ()


def fingerprint(description: str, arrays: Iterable[NDArray[Any]], step: Step) -> bytes:
    digest = hashlib.sha256(f"{scralign.__version__} {description}".encode())
    for array in arrays:
        digest.update(str(array.shape).encode())
        for part in np.array_split(array, 1 + array.nbytes // _BYTES_BETWEEN_CHECKS):
            digest.update(part.tobytes())
            step.check_cancelled()
    return digest.digest()


@dataclass(frozen=True)
class CheckpointFolder:
    path: Path
    fingerprint: bytes
    on_checkpoint: Callable[[Path], None] | None

    def newest(self) -> Checkpoint:
        """The farthest that this job has come; an empty one if no file belongs to it."""
        found = [Checkpoint()]
        for file in self.path.glob(f"*{_SUFFIX}"):
            content = file.read_bytes()
            if content[:_HASH_SIZE] == self._seal(body := content[_HASH_SIZE:]):
                found.append(_decode(body))
        return max(found, key=lambda checkpoint: len(checkpoint.finished))

    def keep(self, checkpoint: Checkpoint) -> None:
        file = self.path / f"{len(checkpoint.finished):02}{_SUFFIX}"
        body = _encode(checkpoint)
        write_whole(file, [self._seal(body), body])
        if self.on_checkpoint:
            self.on_checkpoint(file)

    def _seal(self, body: bytes) -> bytes:
        return hashlib.sha256(self.fingerprint + body).digest()


def _encode(checkpoint: Checkpoint) -> bytes:
    arrays: list[NDArray[Any]] = []

    def stored(array: NDArray[Any]) -> str:
        arrays.append(array)
        return f"arr_{len(arrays) - 1}"

    def described(each: QuantisedBlock) -> list[Any]:
        spans = [(span.start, span.stop) for span in (each.block.inputs, each.block.outputs)]
        return [spans, each.is_final, *map(stored, (each.weights, each.scales, each.biases))]

    finished = {
        name: (
            [list(map(described, network)) for network in result.networks],
            result.figures,
            list(map(stored, result.painted)),
        )
        for name, result in checkpoint.finished.items()
    }
    index = json.dumps([finished, checkpoint.curves]).encode()
    np.savez(file := io.BytesIO(), *arrays, index=index)
    return file.getvalue()


def _decode(body: bytes) -> Checkpoint:
    arrays = np.load(io.BytesIO(body), allow_pickle=False)

    def restored(spans: list[list[int]], is_final: bool, *names: str) -> QuantisedBlock:
        block = Block(*(slice(*span) for span in spans))
        return QuantisedBlock(block, is_final, *(arrays[name] for name in names))

    finished, curves = json.loads(arrays["index"].item())
    return Checkpoint(
        {
            name: StepResult(
                [[restored(*block) for block in network] for network in networks],
                figures,
                [arrays[each] for each in painted],
            )
            for name, (networks, figures, painted) in finished.items()
        },
        tuple(CurvePoint(*point) for point in curves),
    )
