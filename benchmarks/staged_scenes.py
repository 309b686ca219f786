"""Videos put together from still faces, for what the clips do not show."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

import scralign
from benchmarks.cases import Case, Image, place

FPS = 30
_WIDTH, _HEIGHT = 640, 480
_HEAD, _FACE = 160, 120


def play(aligner: scralign.Aligner, frames: Iterable[Image]) -> list[list[scralign.Face]]:
    tracker = scralign.Tracker(aligner)
    return [tracker.update(frame, index / FPS) for index, frame in enumerate(frames)]


def _head(case: Case) -> Image:
    return place(case, (_HEAD, _HEAD), scale=_FACE / case.size.mean()).image


def _scene(*heads: tuple[Image, int, int]) -> Image:
    frame = np.full((_HEIGHT, _WIDTH), 110, np.uint8)
    for image, left, top in heads:
        frame[top : top + _HEAD, left : left + _HEAD] = image
    return frame


def on_backgrounds(
    cases: Sequence[Case], backgrounds: Sequence[Image], size: tuple[int, int]
) -> list[Image]:
    """One face in each frame, from a seventh of its width up."""
    frames = []
    for index, (case, background) in enumerate(zip(cases, backgrounds, strict=False)):
        frame = np.asarray(cv2.resize(background, size), np.uint8)
        pixels = (90 + 4 * index) * size[0] / _WIDTH
        side = round(1.5 * pixels)
        head = place(case, (side, side), scale=pixels / case.size.mean()).image
        frame[20 : 20 + side, 100 : 100 + side] = head
        frames.append(frame)
    return frames


def frames_to_find_a_second_face(
    aligner: scralign.Aligner, first: Case, second: Case, enters_at: int
) -> float:
    present = (_head(first), 40, 150)
    frames = [_scene(present)] * enters_at + [_scene(present, (_head(second), 400, 200))] * 90
    results = play(aligner, frames)[enters_at:]
    return next((count for count, faces in enumerate(results, 1) if len(faces) == 2), math.inf)


def ids_survive_passing(aligner: scralign.Aligner, back: Case, front: Case, speed: int) -> bool:
    """The two cross the frame from opposite sides, at `speed` pixels a frame."""
    behind, ahead, last = _head(back), _head(front), _WIDTH - _HEAD
    results = play(
        aligner, (_scene((behind, x, 150), (ahead, last - x, 160)) for x in range(0, last, speed))
    )
    before, after = (
        [face.id for face in sorted(results[end], key=lambda face: face.box[0])] for end in (0, -1)
    )
    return len(before) == 2 and after == before[::-1]
