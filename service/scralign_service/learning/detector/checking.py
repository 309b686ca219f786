"""Whether a finished detector is good enough, judged by `find` on whole held-out photos."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from scralign import Aligner
from scralign._wording import counted, plural
from scralign_service.learning.arrays import as_shapes, spaced_rows
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.shapes import box_poses

_MAX_PHOTOS = 200
# A fit's mean distance from the labels, in box sides, within which it is of the same thing.
_SAME = 0.25
_LEAST_FOUND, _MOST_EXTRAS_IN_A_PHOTO = 0.9, 0.1


@dataclass(frozen=True)
class Detections:
    photos: int
    labelled: int
    found: int
    extra: int

    def warnings(self, noun: str, *, can_learn: bool) -> list[str]:
        photos, warnings = counted(self.photos, "held-out photo"), []
        train = "train" if can_learn else "train from nothing (fine-tuning keeps the detector)"
        if self.found < _LEAST_FOUND * self.labelled:
            warnings.append(
                f"the detector is not good enough: it finds {self.found:,} of the"
                f" {counted(self.labelled, noun)} in {photos}. Pass min_size if the"
                f" {plural(noun)} are small, align from your own boxes, or {train} with more labels"
                " or a higher settings.effort"
            )
        if self.extra > _MOST_EXTRAS_IN_A_PHOTO * self.photos:
            warnings.append(
                f"the detector finds {counted(self.extra, noun)} with no label in {photos}. Unless"
                " they are real, it is not good enough: raise settings.detector_threshold, or"
                f" {train} with backgrounds"
            )
        return warnings


def count_detections(aligner: Aligner, faces: Faces, step: Step) -> Detections:
    by_image = defaultdict(list)
    for row, sample in enumerate(faces.samples):
        by_image[sample.image].append(row)
    photos, labelled, found, extra = list(by_image.values()), 0, 0, 0
    chosen = spaced_rows(min(len(photos), _MAX_PHOTOS), len(photos))
    for number, index in enumerate(chosen, 1):
        photo = faces.select(np.array(photos[index]))
        fits = aligner.find(photo.samples[0].read_image(grey=True))
        reaches = _SAME * np.abs(box_poses(photo.extents)[:, 0])
        is_found = np.zeros(len(photo), bool)
        for fit in fits:
            misses = np.abs(photo.shapes - as_shapes(fit.points)).mean(1) / reaches
            is_found[misses.argmin()] |= misses.min() < 1
        labelled, found = labelled + len(photo), found + int(is_found.sum())
        extra += len(fits) - int(is_found.sum())
        step(number / len(chosen))
    return Detections(len(chosen), labelled, found, extra)
