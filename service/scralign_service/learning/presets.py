"""Named settings. docs/method.md gives the reasons for their shapes."""

from typing import Any, Literal

from scralign_service.learning.face_scheme import FACE_49_POINTS
from scralign_service.learning.scheme import MAX_POINTS
from scralign_service.learning.settings import Settings
from scralign_service.learning.settings import StageSettings as Stage

PresetName = Literal["quick", "fast", "default", "accurate", "paper", "sdm"]


def _pose(
    box_pixels: int, margin: int, probes: list[int], group_width: int, global_width: int
) -> Stage:
    """Deep and narrow: the first moves are far from linear, but have few degrees of freedom."""
    return Stage(
        box_pixels=box_pixels,
        margin=margin,
        probes=probes,
        group_width=group_width,
        global_width=global_width,
        shortcut=False,
        effort=1.5,
    )


# These sizes just fill canvases whose sides are multiples of 16.
_FAST = Settings(
    stages=[
        _pose(23, 4, [16], 16, 128),
        _pose(44, 9, [24], 12, 96),
        Stage(box_pixels=76, probes=[48]),
    ]
)
_DEFAULT = Settings(
    stages=[
        _pose(28, 9, [24, 4], 16, 176),
        _pose(44, 9, [28, 8], 12, 160),
        Stage(box_pixels=60, probes=[40], group_width=10, global_width=96),
        Stage(box_pixels=108, global_width=96),
        Stage(global_width=96),
    ]
)
_ACCURATE = Settings(
    stages=[
        _pose(32, 15, [32, 8], 24, 256),
        _pose(44, 9, [36, 12], 16, 256),
        Stage(box_pixels=60, probes=[48, 12], group_width=12, global_width=192),
        Stage(box_pixels=92, global_width=128),
        Stage(box_pixels=124, probes=[68, 16], global_width=128),
        Stage(box_pixels=156, probes=[68, 24], global_width=96),
        Stage(global_width=96),
    ],
    samples=1_000_000,
)
_PAPER = Settings(
    stages=[Stage(box_pixels=64, margin=20, probes=[MAX_POINTS])] * 5,
    feature="basift",
    linear=True,
    points=FACE_49_POINTS,
    samples=200_000,
    augmentation=0,
    start_spread=0.4,
    handover=0,
    learning_rate=1e-3,
    detector=False,
)

# Fine-tuning takes these, and the rest from the model that it starts from. No other can be set.
TUNING: dict[str, Any] = {
    "effort": 1.0,
    "samples": 600_000,
    "augmentation": 1.0,
    "warping": 1.0,
    "start_spread": 1.0,
    "handover": 0.67,
    "learning_rate": 4e-4,
    "validation_share": 0.1,
    "detector_threshold": None,
    "licence": None,
}

PRESETS: dict[PresetName, Settings] = {
    "quick": _FAST.model_copy(update={"samples": 300_000, "detector": False}),
    "fast": _FAST,
    "default": _DEFAULT,
    "accurate": _ACCURATE,
    "paper": _PAPER,
    "sdm": _PAPER.model_copy(update={"feature": "sift", "regressor": "dense"}),
}
