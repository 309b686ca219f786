"""Aligning one face in one image."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scralign import _runtime
from scralign._errors import InputError, ModelError
from scralign._pixels import PixelFormat, runtime_layout

# The build installs the model beside the native module, in an editable install too.
BUNDLED_MODEL = Path(_runtime.__file__).with_name("face68.scrm")


@dataclass(slots=True, eq=False)
class Face:
    """In pixels of the image as passed, where (0, 0) is the centre of the top-left pixel."""

    points: NDArray[np.float32]
    """(P, 2), x then y."""
    confidence: float
    """The probability that this is a fit, and not a failure or no face at all."""
    box: tuple[float, float, float, float]
    """The box that the alignment started from: left, top, right, bottom."""
    expected_errors: NDArray[np.float32]
    """(P,), each point's expected distance from the truth."""


class Timings(NamedTuple):
    total_ns: int
    buckets: dict[int, int]
    """Frames by duration: bucket i holds those from 2**(i/16) to 2**((i+1)/16) nanoseconds."""


class Aligner:
    """A model, ready to align. Threads may share one, and run in parallel."""

    def __init__(self, path: str | os.PathLike[str] | bytes | None = None) -> None:
        """Loads a `.scrm` file, or its contents; by default the bundled 68-point face model."""
        if isinstance(path, bytes):
            self._native = _runtime.Aligner(path, False)
            return
        path = BUNDLED_MODEL if path is None else path
        try:
            self._native = _runtime.Aligner(os.fsencode(path), True)
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None

    @property
    def point_count(self) -> int:
        return self._native.point_count

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The model's `scheme`, `licence`, `provenance` and `report`."""
        try:
            return dict(json.loads(self._native.metadata))
        except (ValueError, TypeError) as error:
            raise ModelError(f"the model's metadata is corrupt: {error}") from None

    def align(
        self,
        image: NDArray[np.uint8],
        box: ArrayLike,
        *,
        format: PixelFormat | None = None,
        roll: float = 0.0,
    ) -> Face:
        """Fits the landmarks of the face in `box`, which is (left, top, right, bottom).

        The image is grey, BGR or BGRA unless `format` says otherwise. `roll` is how far the face
        is turned clockwise on screen, in degrees; it need only be right to within 45.
        """
        pixels, code = runtime_layout(image, format)
        try:
            return Face(*self._native.align(pixels, code, box, roll))
        except TypeError:
            raise InputError(
                "the box must be four numbers (left, top, right, bottom) and the roll one number,"
                f" not {box!r} and {roll!r}"
            ) from None

    def take_timings(self) -> Timings:
        """Returns and clears the time that each `align` call spent in the runtime."""
        return Timings(*self._native.take_timings())
