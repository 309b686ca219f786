"""What a detector's tier learns: whether a window holds a face, and how its box is off."""

import math
from dataclasses import dataclass

import numpy as np

from scralign_service.learning.arrays import Bytes, Floats, Random, Shapes
from scralign_service.learning.augment.sampling import Sampler, activation_rows, part_starts
from scralign_service.learning.network.descent import cross_entropy
from scralign_service.learning.samples.crops import Crops
from scralign_service.learning.samples.negatives import Negatives
from scralign_service.learning.samples.training_data import TrainingData
from scralign_service.learning.shapes import fit_similarity

_FACES, _WINDOWS_ON_A_FACE = 384, 3
_FACES_FOR_PARTS, _WINDOWS_ON_PARTS = 32, 6
_SCENES, _WINDOWS_ON_A_SCENE = 128, 16
CHUNK_SIZE = (
    _FACES * _WINDOWS_ON_A_FACE
    + _FACES_FOR_PARTS * _WINDOWS_ON_PARTS
    + _SCENES * _WINDOWS_ON_A_SCENE
)
# A little past the worst that a scan's nearest window can be off: in box sides, and in log scale.
_SHIFT, _ZOOM = 0.08, 0.2
_ROLL, _FAR_ROLLED_SHARE = math.radians(10), 0.35
BOX_UNIT = 0.1


@dataclass(frozen=True)
class Windows:
    activations: Bytes
    is_face: Floats
    """(N, 1), 0 or 1."""
    corrections: Floats
    """(N, 3) in units of BOX_UNIT, or (N, 0): the shift and the change of side to the true box."""

    def loss(self, results: Floats, rows: slice) -> tuple[float, Floats]:
        is_face, corrections = self.is_face[rows], self.corrections[rows]
        logits, box = results[:, :1], slice(1, 1 + corrections.shape[1])
        misses = is_face * (results[:, box] - corrections)
        gradient = np.zeros(results.shape, np.float32)
        entropies, slopes = cross_entropy(logits, is_face)
        gradient[:, :1] = slopes / len(logits)
        gradient[:, box] = 0.2 * misses / len(logits)
        losses = entropies + 0.1 * (misses**2).sum(1, keepdims=True)
        return float(losses.mean()), gradient


@dataclass(frozen=True)
class WindowSamples:
    data: TrainingData
    small: TrainingData
    """The same faces at the window's resolution, which is too low for their parts."""
    mean_shape: Shapes
    window: Sampler
    """Of a model whose one stage has the tier's probes."""
    scanner: Sampler | None
    """Of the detector so far, whose false alarms are the hard negatives."""
    corrects_box: bool

    def make(self, rng: Random) -> Windows:
        crops, large = self.small.draw(_FACES, rng), self.data.draw(_FACES_FOR_PARTS, rng)
        return self._windows(crops, large, self.data.negatives, rng)

    def validation(self, rng: Random) -> Windows:
        crops, large = map(self.data.validation.spaced, (_FACES, _FACES_FOR_PARTS))
        return self._windows(crops, large, self.data.held_out_negatives, rng)

    def _windows(self, crops: Crops, large: Crops, negatives: Negatives, rng: Random) -> Windows:
        size = (len(crops), _WINDOWS_ON_A_FACE)
        turn, centre = fit_similarity(self.mean_shape, crops.shapes)
        roll = rng.normal(0, _ROLL, size)
        if far := math.radians(self.data.settings.detector_roll):
            roll = np.where(
                rng.random(size) < _FAR_ROLLED_SHARE, rng.uniform(-far, far, size), roll
            )
        roll += np.angle(crops.poses[:, :1])
        sides = np.abs(turn) * np.exp(rng.uniform(-_ZOOM, _ZOOM, size) + 1j * roll)
        shifts = rng.uniform(-_SHIFT, _SHIFT, size) + 1j * rng.uniform(-_SHIFT, _SHIFT, size)
        on_faces = np.stack([sides, centre - sides * shifts], -1).astype(np.complex64)
        corrections = np.stack([shifts.real, shifts.imag, np.abs(turn / sides) - 1], -1).reshape(
            -1, 3
        )

        scenes = negatives.draw(_SCENES, rng)
        groups = (
            (crops.images, on_faces),
            (
                large.images,
                part_starts(large.images, large.poses, _WINDOWS_ON_PARTS, self.scanner, rng),
            ),
            (scenes, negatives.windows(scenes, _WINDOWS_ON_A_SCENE, self.scanner, rng)),
        )
        activations = activation_rows(self.window.run(images, poses) for images, poses in groups)
        is_face = np.arange(len(activations))[:, None] < len(corrections)
        corrections = np.pad(
            corrections / BOX_UNIT, ((0, len(activations) - len(corrections)), (0, 0))
        )
        order = rng.permutation(len(activations))
        return Windows(
            activations[order],
            is_face[order].astype(np.float32),
            corrections[order, : 3 * self.corrects_box],
        )
