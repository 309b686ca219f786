"""Faces that are annotated more than once."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from scralign._labels.annotation import Annotation, mean_distance, span_of
from scralign._labels.problems import Findings

_SAME_LABELS = 2.2  # pixels: rounding and counting from 1, together, move a point less
_SAME_FACE = 0.1  # of its span
_NEIGHBOURS = 8
_PART_ORDER = ("test", "valid", "train", "")


def drop_duplicates(faces: list[Annotation], findings: Findings) -> list[Annotation]:
    """Drops the same labels on the same file. Copied images and second opinions are kept."""
    by_picture = defaultdict(list)
    for face in faces:
        by_picture[face.picture.identity].append(face)
    position = {face: index for index, face in enumerate(faces)}

    def preference(face: Annotation) -> tuple[int, bool, bool, int]:
        return _PART_ORDER.index(face.part), not face.box, face.format == "imglab", position[face]

    dropped: set[Annotation] = set()
    for together in by_picture.values():
        for pair in _close_pairs(together, dropped) if len(together) > 1 else ():
            first, second = sorted(pair, key=preference)
            distance = np.nanmax(np.hypot(*(first.points - second.points).T))
            if first.image != second.image:
                cause = "on a copy of its image; both are used"
            elif distance > _SAME_LABELS:
                cause = f"with points up to {distance:.1f} pixels apart; both are used"
            else:
                cause = "with the same points; it is used once"
                dropped.add(second)
            message = f"is the same shape as {first.place}, {cause}"
            findings.add("warning", "duplicate", second.place, message, int(second in dropped))
    return [face for face in faces if face not in dropped]


def _close_pairs(
    faces: list[Annotation], dropped: set[Annotation]
) -> Iterator[tuple[Annotation, Annotation]]:
    """Compares only neighbours along a slanted line, since a photo may have thousands of faces."""
    recent: list[Annotation] = []
    for face in sorted(faces, key=lambda each: np.nanmean(each.points, 0) @ (1, 0.618)):
        recent = [other for other in recent if other not in dropped][-_NEIGHBOURS:]
        limit = max(_SAME_LABELS, _SAME_FACE * span_of(face.points))
        gaps = [(other, mean_distance(face.points, other.points)) for other in recent]
        if close := [(other, gap) for other, gap in gaps if gap <= limit]:
            other, _ = min(close, key=lambda each: (each[0].image != face.image, each[1]))
            yield face, other
        recent.append(face)
