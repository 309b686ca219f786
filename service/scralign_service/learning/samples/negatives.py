"""Pieces of photos with no face in them: what the detector and the confidence learn to reject."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from scralign_service.learning.arrays import Bytes, Floats, Random, Shapes
from scralign_service.learning.augment.sampling import Sampler
from scralign_service.learning.data import Sample
from scralign_service.learning.data.dataset import read_annotated_image
from scralign_service.learning.samples.crops import cut
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.samples.image_file import ImageFile
from scralign_service.learning.shapes import box_poses

SIDE = 160
SMALLEST_BOX = 24
# A few photos are cut into many pieces each, and many photos into a few.
_PIECES_OF_A_BACKGROUND, _ENOUGH_PIECES = (3, 8), 60_000
_PIECES_OF_AN_OWN_PHOTO, _FEWEST_OWN_PHOTOS, _OWN_SHARE = 2, 768, 0.05
# For a detector that has no backgrounds: the pieces that its own photos give, and as many
# close-ups. A close-up spans this many box sides, so that no window in it holds a whole face.
_ENOUGH_OWN_PIECES, _CLOSE_UP_SPANS = 512, (0.2, 0.55)


@dataclass(frozen=True)
class Negatives:
    images: ImageFile
    """Pieces of the data set's own photos, labelled faces painted out; then of backgrounds,
    or for want of them close-ups of the faces."""
    own_count: int
    painted: Mapping[int, Sequence[Floats]] = field(default_factory=dict)

    def without(self, faces: Floats) -> Self:
        """With these painted out. Each row is an image's index, then left, top, right, bottom."""
        painted = defaultdict(list)
        for face in faces:
            painted[int(face[0])].append(face[1:])
        return replace(self, painted=dict(painted))

    def draw(self, count: int, rng: Random) -> Bytes:
        """Half of them mirrored, and a quarter on their side."""
        rows = rng.integers(len(self.images), size=count)
        scenes = self.images[rows]
        for row, scene in zip(rows.tolist(), scenes, strict=True):
            for box in self.painted.get(row, ()):
                paint_out(scene, box)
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


def paint_out(image: Bytes, box: Floats) -> None:
    left, top, right, bottom = np.maximum(box, 0).astype(int)
    region = image[top : bottom + 1, left : right + 1]
    if region.size:
        region[:] = region.mean()


def _without_faces(photo: Faces) -> Bytes:
    image = photo.samples[0].read_image(grey=True)
    for extent in photo.extents:
        paint_out(image, extent)
    return image


@dataclass(frozen=True)
class NegativeSource:
    photos: Sequence[Faces] = ()
    """The faces in each of some of the data set's images."""
    backgrounds: Sequence[Path] = ()
    has_close_ups: bool = False

    @classmethod
    def chosen(
        cls, faces: Faces, backgrounds: Sequence[Path], rng: Random, *, close_ups: bool = False
    ) -> Self:
        by_image = defaultdict(list)
        for row, sample in enumerate(faces.samples):
            by_image[sample.image].append(row)
        rows = list(by_image.values())
        # In order, since going back in a video decodes it from its start.
        taken = np.sort(
            rng.permutation(len(rows))[: max(_FEWEST_OWN_PHOTOS, round(_OWN_SHARE * len(rows)))]
        )
        photos = [faces.select(np.array(rows[index])) for index in taken]
        return cls(photos, backgrounds, close_ups)

    @property
    def samples(self) -> list[Sample]:
        return [photo.samples[0] for photo in self.photos]


def load_negatives(
    source: NegativeSource, rng: Random, scratch: Path | None, on_progress: Callable[[float], None]
) -> Negatives:
    photos = chain(
        map(_without_faces, source.photos),
        (read_annotated_image(path, "backgrounds", grey=True) for path in source.backgrounds),
    )
    own = _PIECES_OF_AN_OWN_PHOTO
    if source.has_close_ups:
        own = max(own, _ENOUGH_OWN_PIECES // len(source.photos))
    own_counts = [own] * len(source.photos)
    close_ups = source.photos if source.has_close_ups else ()
    each = int(np.clip(_ENOUGH_PIECES // max(1, len(source.backgrounds)), *_PIECES_OF_A_BACKGROUND))
    counts = own_counts + [each] * len(source.backgrounds)
    pieces, piece = ImageFile(SIDE, scratch), np.empty((SIDE, SIDE), np.uint8)
    for number, (photo, count) in enumerate(zip(photos, counts, strict=True), 1):
        for _ in range(count):
            _cut_piece(photo, piece, rng)
            pieces.append(piece)
        on_progress(number / (len(counts) + len(close_ups)))
    for number, faces in enumerate(close_ups, len(counts) + 1):
        photo = faces.samples[0].read_image(grey=True)
        for _ in range(own):
            if _cut_close_up(photo, faces, piece, rng):
                pieces.append(piece)
        on_progress(number / (len(counts) + len(close_ups)))
    return Negatives(pieces, sum(own_counts))


def _cut_close_up(photo: Bytes, faces: Faces, out: Bytes, rng: Random) -> bool:
    """A specimen that fills its photo leaves only blanks when painted out, and then a detector
    takes each of its details for a small one. False if this piece could hold another whole."""
    sides, row = np.abs(box_poses(faces.extents)[:, 0]), rng.integers(len(faces))
    span = sides[row] * rng.uniform(*_CLOSE_UP_SPANS)
    if not SMALLEST_BOX <= span <= _CLOSE_UP_SPANS[1] * sides.min():
        return False
    centre = complex(*rng.uniform(faces.extents[row, :2], faces.extents[row, 2:]))
    cut(photo, span / SIDE, centre - span * (0.5 + 0.5j), out)
    return True


def _cut_piece(photo: Bytes, out: Bytes, rng: Random) -> None:
    height, width = photo.shape
    shorter = min(height, width)
    span = shorter * rng.uniform(min(1, SIDE / shorter) ** 0.5, 1) ** 2
    corner = complex(rng.uniform(0, width - span), rng.uniform(0, height - span))
    cut(photo, span / SIDE, corner, out)
