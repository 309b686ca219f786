"""What an aligner says of one face. The native module fills in these classes' fields, in order."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Points, and where their mean belongs in a crop, as shares of its width and height.
Anchor = tuple[list[int], float, float]


class Scheme(NamedTuple):
    names: dict[str, int | list[int]]
    crop_templates: dict[str, list[Anchor]]


@dataclass(slots=True, eq=False)
class Pose:
    """Degrees, in the upright scene."""

    yaw: float
    """Positive when the nose turns toward the right."""
    pitch: float
    """Positive when it lifts."""
    roll: float
    """Positive when the head tilts clockwise."""
    matrix: NDArray[np.float32]
    """(3, 3), from the head's frame to the scene's: x right, y down and z away from the camera."""


@dataclass(slots=True, eq=False)
class Face:
    """In pixels of the image as passed, where (0, 0) is the centre of the top-left pixel.

    An output that the model lacks is None, or absent from `measures`.
    """

    points: NDArray[np.float32]
    """(P, 2), x then y."""
    confidence: float
    """The probability that this is a fit, and not a failure or no face at all."""
    box: tuple[float, float, float, float]
    """Left, top, right, bottom: as passed to `align`; otherwise the fit's typical detector box."""
    expected_errors: NDArray[np.float32]
    """(P,), each point's expected distance from the truth."""
    id: int | None = None
    """From a Tracker: the same for as long as it follows this face."""
    depths: NDArray[np.float32] | None = None
    """(P,), away from the camera, with a mean of 0."""
    visibility: NDArray[np.float32] | None = None
    """(P,), the probability that each point can be seen."""
    pose: Pose | None = None
    measures: dict[str, float] = field(default_factory=dict)
    """Such as "left_eye_open". NaN where that part is hidden."""
    _scheme: Scheme = field(default=Scheme({}, {}), repr=False)

    # Python would otherwise iterate over a face by calling __getitem__ with numbers.
    __iter__ = None

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        """A group's points (N, 2), or one point (2,), by the scheme's name for it."""
        return self.points[self._numbers(name)]

    def _numbers(self, name: str) -> int | list[int]:
        try:
            return self._scheme.names[name]
        except KeyError:
            known = ", ".join(self._scheme.names) or "none"
            raise KeyError(f"the model has no part {name!r}; its names are: {known}") from None
