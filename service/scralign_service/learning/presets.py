"""Named settings. docs/training.md gives the reasons for their shapes."""

from typing import Literal

from scralign_service.learning.scheme import FACE_49_POINTS
from scralign_service.learning.settings import Settings
from scralign_service.learning.settings import StageSettings as Stage

PresetName = Literal["quick", "fast", "default", "accurate", "paper", "sdm"]

_POSE = Stage(
    box_pixels=28,
    probes=[12, 3],
    local_width=32,
    group_width=0,
    global_width=96,
    shortcut=False,
    effort=0.7,
)

_PAPER = Settings(
    stages=[Stage(box_pixels=64, margin=20, probes=[500])] * 5,
    feature="basift",
    linear=True,
    points=FACE_49_POINTS,
    samples=200_000,
    augmentation=0,
    start_spread=0.3,
    handover=0,
    learning_rate=1e-3,
    detector=False,
)

PRESETS: dict[PresetName, Settings] = {
    "quick": Settings(
        stages=[_POSE, Stage(box_pixels=40, probes=[32]), Stage(box_pixels=72, probes=[68])],
        samples=250_000,
        detector=False,
    ),
    "fast": Settings(
        stages=[_POSE, Stage(box_pixels=40, probes=[32]), Stage(box_pixels=72, probes=[68])]
    ),
    "default": Settings(stages=[_POSE]),
    "accurate": Settings(stages=[_POSE]),
    "paper": _PAPER,
    "sdm": _PAPER.model_copy(update={"feature": "sift", "regressor": "dense"}),
}
