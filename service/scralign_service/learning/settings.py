"""Everything about a cascade and its training that a user can set."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from scralign._runtime import LEVELS, MAX_TIERS
from scralign_service.learning.scheme import (
    MAX_POINTS,
    MIN_POINTS,
    PointList,
    StrictModel,
    refuse_repeats,
)

_USUAL_DATA_SET = 2000
ProbeCount = Annotated[int, Field(ge=0, le=MAX_POINTS)]


class StageSettings(StrictModel):
    box_pixels: int | None = Field(default=None, ge=16, le=256)
    """The box's side on this stage's canvas. None keeps the previous stage's canvas."""
    margin: int = Field(default=9, ge=4, le=64)
    """The least number of canvas pixels around the mean shape."""
    probes: list[ProbeCount] = Field(default=[68], min_length=1, max_length=LEVELS)
    """The most descriptors at the canvas's full, half and quarter size."""
    local_width: int = Field(default=16, ge=16, le=128, multiple_of=16)
    """Outputs of the first component for each descriptor."""
    group_width: int = Field(default=8, ge=0, le=64)
    """Outputs of the second component for each descriptor. 0 leaves it out."""
    global_width: int = Field(default=0, ge=0, le=1024, multiple_of=16)
    """A hidden layer that sees every group. 0 leaves it out."""
    shortcut: bool = True
    """Whether the output also reads the global layer's inputs."""
    effort: float = Field(default=1.0, gt=0, le=100)
    """This stage's training samples, relative to the other stages'."""

    @model_validator(mode="after")
    def _has_a_probe(self) -> Self:
        if not any(self.probes):
            raise ValueError("probes must ask for at least one descriptor")
        return self


class TierSettings(StrictModel):
    probes: Literal[1, 4, 9, 13]
    """Descriptors: the window's middle, a grid of 2x2 or of 3x3, or both grids."""
    lift: float = Field(default=0, ge=-0.3, le=0.3)
    """How far above the window's middle they lie, in box sides."""
    local_width: int = Field(default=32, ge=16, le=128, multiple_of=16)
    global_width: int = Field(default=0, ge=0, le=1024, multiple_of=16)
    false_alarms: float = Field(gt=0, le=100)
    """How many its threshold lets through in a piece of background. It bounds the later work."""
    effort: float = Field(default=1.0, gt=0, le=100)


class Settings(StrictModel):
    stages: list[StageSettings] = Field(min_length=1, max_length=12)
    feature: Literal["gradient", "sift", "basift"] = "gradient"
    regressor: Literal["scr", "dense"] = "scr"
    linear: bool = False
    """SCR as in the paper: no ReLU, no dropout, and the current shape is not an input."""
    weight_bits: Literal[4, 8] = 8
    """Of the hidden layers. 4 makes the file two fifths smaller, and needs a runtime from 0.3.0."""
    points: Annotated[PointList, Field(min_length=MIN_POINTS)] | None = None
    """Learn only these of the data set's points."""
    effort: float = Field(default=1.0, gt=0, le=100)
    """Scales the number of training samples, and so the time."""
    samples: int = Field(default=600_000, ge=1_000, le=20_000_000)
    """Samples for each stage, for 2,000 faces. They grow with the root of the number of faces."""
    augmentation: float = Field(default=1.0, ge=0, le=2)
    """The strength of warps, lighting changes and occluders. 0 leaves only mirroring."""
    warping: float = Field(default=1.0, ge=0, le=1)
    """Scales the warps alone. A large data set needs none."""
    start_spread: float = Field(default=1.0, gt=0, le=1.5)
    """How far Monte Carlo starts lie from the data set's boxes."""
    handover: float = Field(default=0.67, ge=0, le=0.9)
    """The share of samples that start from another face's residual."""
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    validation_share: float = Field(default=0.05, gt=0, le=0.5)
    detector: bool = True
    """Also learn to find the objects, for `find` and tracking."""
    tiers: list[TierSettings] = Field(
        default=[
            TierSettings(probes=1, false_alarms=16),
            TierSettings(probes=9, global_width=64, false_alarms=0.8),
        ],
        min_length=1,
        max_length=MAX_TIERS,
    )
    """The detector's classifiers. Each sees the windows that passed those before it."""
    detector_roll: float = Field(default=0, ge=0, le=55)
    """Degrees that objects may be turned, beyond the data's own turns and about 20."""
    detector_threshold: float | None = Field(default=None, ge=-20, le=40)
    """On the logits of a window and of its fit, added. By default it is set from held-out data."""
    licence: Annotated[str, Field(max_length=100_000)] | None = None
    """The model's terms. By default, those of the data set."""

    def sample_count(self, face_count: int) -> float:
        """For a step whose own effort is 1."""
        return self.samples * self.effort * math.sqrt(face_count / _USUAL_DATA_SET)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.stages[0].box_pixels is None:
            raise ValueError("the first of the stages needs box_pixels")
        refuse_repeats("points", self.points or [])
        return self
