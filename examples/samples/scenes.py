"""A clip and group photos, staged from the one portrait."""

from collections.abc import Iterator

import cv2
import numpy as np

from examples.samples.portrait import Image, Look, portrait

FPS = 30
CLIP_SECONDS = 8
# For each field of a Look: the times in seconds, and its value at each.
_SCRIPT = {
    "yaw": ((2, 2.5, 3.7, 4.2), (0, -40, -40, 0)),
    "roll": ((0, 0.8, 1.8, 2.5), (0, -8, 5, 0)),
    "blink": ((0.9, 1, 1.1, 1.2, 7.1, 7.2, 7.3, 7.4), (0, 1, 1, 0, 0, 1, 1, 0)),
    "yawn": ((4.6, 5.1, 6.4, 6.8), (0, 1, 1, 0)),
}
# In the first shot one person blinks, and in the second one looks away.
SHOTS = (
    (Look(roll=6), Look(blink=1), Look(yaw=-10, roll=-10)),
    (Look(yaw=-35, roll=4), Look(pitch=6), Look(roll=-8)),
    (Look(yaw=8, roll=8), Look(pitch=8), Look(yaw=-8, roll=-12)),
)


def clip() -> Iterator[Image]:
    for seconds in np.arange(CLIP_SECONDS * FPS) / FPS:
        look = {name: float(np.interp(seconds, *keys)) for name, keys in _SCRIPT.items()}
        yield portrait(Look(**look))


def group_photo(looks: tuple[Look, ...]) -> Image:
    row = np.hstack([portrait(look)[:, 40:-30] for look in looks])
    return np.asarray(cv2.resize(row, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA), np.uint8)
