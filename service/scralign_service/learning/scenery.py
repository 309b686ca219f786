"""Pieces of photos with no face in them: what the detector and the confidence learn to reject."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from scralign_service.learning.arrays import Bytes, Floats, Random, Shapes
from scralign_service.learning.crops import cut
from scralign_service.learning.data import Sample
from scralign_service.learning.data.dataset import read_annotated_image
from scralign_service.learning.faces import Faces
from scralign_service.learning.sampling import Sampler

SIDE = 160
SMALLEST_BOX = 24
_PIECES_OF_A_BACKGROUND, _MAX_BACKGROUND_PIECES = 8, 4096
_PIECES_OF_AN_OWN_PHOTO, _MAX_OWN_PIECES = 2, 1536
_HELD_OUT_SHARE = 0.15


@dataclass(frozen=True)
class Scenery:
    images: Bytes
    """(N, SIDE, SIDE): pieces of the data set's own photos, labelled faces painted out; then
    pieces of background photos."""
    own_count: int

    @property
    def backgrounds(self) -> Bytes:
        return self.images[self.own_count :]

    def draw(self, count: int, rng: Random) -> Bytes:
        """Half of them mirrored, and a quarter on their side."""
        scenes = self.images[rng.integers(len(self.images), size=count)]
        for index, scene in enumerate(scenes):
            if index % 8 < 2:
                cv2.transpose(scene, scene)
            if index % 2:
                cv2.flip(scene, 1, scene)
        return scenes

    @staticmethod
    def windows(scenes: Bytes, count: int, scanner: Sampler | None, rng: Random) -> Shapes:
        """(N, count, 2) random poses, three quarters replaced by the scanner's best candidates."""
        size = (len(scenes), count)
        # As in a scan, there are fewer large windows in proportion to their area.
        sides = np.minimum(SMALLEST_BOX * 1.2 / np.sqrt(1 - rng.random(size)), SIDE)
        centres = rng.uniform(0.1, 0.9, size) + 1j * rng.uniform(0.1, 0.9, size)
        poses = np.stack([sides, SIDE * centres], -1).astype(np.complex64)
        if scanner:
            hard = poses[:, count // 4 :].copy()
            scanner.scan(scenes, SMALLEST_BOX, hard)
            poses[:, count // 4 :] = hard
        return poses


def paint_out(image: Bytes, points: Floats) -> None:
    left, top = np.maximum(points.min(0), 0).astype(int)
    right, bottom = np.maximum(points.max(0), 0).astype(int)
    region = image[top : bottom + 1, left : right + 1]
    if region.size:
        region[:] = region.mean()


def _without_faces(samples: Sequence[Sample]) -> Bytes:
    image = samples[0].read_image(grey=True)
    for sample in samples:
        paint_out(image, sample.points)
    return image


def _pieces(
    readers: Sequence[Callable[[], Bytes]],
    each: int,
    most: int,
    rng: Random,
    on_progress: Callable[[float], None],
) -> Bytes:
    pieces = np.empty((min(each * len(readers), most), SIDE, SIDE), np.uint8)
    chosen = rng.permutation(len(readers))[: len(pieces) // each]
    for turn, index in enumerate(chosen):
        photo = readers[index]()
        height, width = photo.shape
        shorter = min(height, width)
        for out in pieces[turn :: len(chosen)]:
            span = shorter * rng.uniform(min(1, SIDE / shorter) ** 0.5, 1) ** 2
            cut(
                photo,
                span / SIDE,
                complex(rng.uniform(0, width - span), rng.uniform(0, height - span)),
                out,
            )
        on_progress((turn + 1) / len(chosen))
    return pieces


def load_sceneries(
    training: Faces,
    validation: Faces,
    backgrounds: Sequence[Path],
    rng: Random,
    on_progress: Callable[[float], None],
) -> tuple[Scenery, Scenery]:
    """For training, and held out."""

    def load(faces: Faces, paths: Sequence[Path], before: float) -> Scenery:
        by_image = defaultdict(list)
        for sample in faces.samples:
            by_image[sample.image].append(sample)
        photos = [partial(_without_faces, samples) for samples in by_image.values()]
        own = _pieces(
            photos,
            _PIECES_OF_AN_OWN_PHOTO,
            _MAX_OWN_PIECES,
            rng,
            lambda done: on_progress(before + done / 4),
        )
        photos = [partial(read_annotated_image, path, "backgrounds", grey=True) for path in paths]
        other = _pieces(
            photos,
            _PIECES_OF_A_BACKGROUND,
            _MAX_BACKGROUND_PIECES,
            rng,
            lambda done: on_progress(before + (1 + done) / 4),
        )
        return Scenery(np.concatenate([own, other]), len(own))

    shuffled = [backgrounds[index] for index in rng.permutation(len(backgrounds))]
    held_out = int(_HELD_OUT_SHARE * len(shuffled))
    return load(training, shuffled[held_out:], 0), load(validation, shuffled[:held_out], 0.5)
