"""Finding and aligning faces in one image."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scralign import _runtime
from scralign._errors import InputError, ModelError
from scralign._face import Face as Face
from scralign._pixels import PixelFormat, runtime_layout, runtime_layouts

# The build installs the model beside the native module, in an editable install too.
BUNDLED_MODEL = Path(_runtime.__file__).with_name("face68.scrm")
# Starting a thread takes about as long as aligning one or two.
_FACES_WORTH_A_THREAD = 4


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

    @property
    def has_detector(self) -> bool:
        """Whether `find` and Tracker work with this model."""
        return self._native.has_detector

    @property
    def needed_runtime(self) -> str:
        """The earliest release of scralign that runs this model."""
        return self._native.needed_runtime

    @property
    def metadata(self) -> dict[str, Any]:
        """The model's `scheme`, `licence`, `provenance` and `report`."""
        try:
            return dict(json.loads(self._native.metadata))
        except (ValueError, TypeError, RecursionError) as error:
            raise ModelError(f"the model's metadata is corrupt: {error}") from None

    def align(
        self,
        image: NDArray[np.uint8],
        box: ArrayLike,
        *,
        format: PixelFormat | None = None,
        rotation: int = 0,
        mirrored: bool = False,
        roll: float = 0.0,
    ) -> Face:
        """Fits the landmarks of the face in `box`, which is (left, top, right, bottom).

        The image is grey, BGR or BGRA unless `format` says otherwise. The scene is upright once
        the image is turned clockwise by `rotation` degrees and then, if `mirrored`, flipped left
        to right. `roll` is the face's own clockwise turn there, to within 45 degrees.
        """
        pixels, layout = runtime_layout(image, format, rotation, mirrored)
        try:
            return self._native.align(pixels, layout, box, roll)
        except TypeError:
            raise InputError(
                "the box must be four numbers (left, top, right, bottom) and the roll one number,"
                f" not {box!r} and {roll!r}"
            ) from None

    def find(
        self,
        image: NDArray[np.uint8],
        min_size: float | None = None,
        *,
        format: PixelFormat | None = None,
        rotation: int = 0,
        mirrored: bool = False,
    ) -> list[Face]:
        """Detects and aligns every face, largest first. The image is described as for `align`.

        `min_size` is the smallest face's side in pixels: by default 24 up to 640x480, and growing
        with the image's side to 64. Doubling it makes the search four times as quick.
        """
        pixels, layout = runtime_layout(image, format, rotation, mirrored)
        try:
            return self._native.find(pixels, layout, min_size or 0)
        except TypeError:
            raise InputError(f"min_size must be a number, not {min_size!r}") from None

    def align_many(
        self,
        images: NDArray[np.uint8] | Sequence[NDArray[np.uint8]],
        boxes: ArrayLike,
        *,
        threads: int | None = None,
        format: PixelFormat | None = None,
        rotation: int = 0,
        mirrored: bool = False,
        roll: float = 0.0,
    ) -> list[Face]:
        """`align` for each box, on all the cores or on `threads` of them.

        `images` is one image that holds all the boxes, or a list with an image for each.
        """
        corners = _as_boxes(boxes)
        if isinstance(images, np.ndarray):
            layouts = [runtime_layout(images, format, rotation, mirrored)]
        elif len(layouts := runtime_layouts(images, format, rotation, mirrored)) != len(corners):
            raise InputError(f"there are {len(layouts)} images but {len(corners)} boxes")
        threads = _thread_count(threads, len(corners) // _FACES_WORTH_A_THREAD)
        try:
            results = self._native.align_many(layouts, corners, roll, threads)
        except TypeError:
            raise InputError(f"the roll must be a number, not {roll!r}") from None
        return [face for (face,) in results]

    def find_many(
        self,
        images: Iterable[NDArray[np.uint8]],
        min_size: float | None = None,
        *,
        threads: int | None = None,
        format: PixelFormat | None = None,
        rotation: int = 0,
        mirrored: bool = False,
    ) -> list[list[Face]]:
        """`find` in each image, on all the cores or on `threads` of them."""
        if isinstance(images, np.ndarray):
            raise InputError("find_many takes a list of images; for one image, use find")
        layouts = runtime_layouts(images, format, rotation, mirrored)
        threads = _thread_count(threads, len(layouts))
        try:
            return self._native.find_many(layouts, min_size or 0, threads)
        except TypeError:
            raise InputError(f"min_size must be a number, not {min_size!r}") from None

    def take_timings(self) -> Timings:
        """Returns and clears the runtime's time for each `align`, `find` and tracker update."""
        return Timings(*self._native.take_timings())


def _as_boxes(boxes: ArrayLike) -> list[list[float]]:
    try:
        corners = np.asarray(boxes, np.float64)
    except (TypeError, ValueError):
        corners = np.empty(1)
    if corners.size and corners.shape[1:] != (4,):
        raise InputError("boxes must be a list of (left, top, right, bottom), each four numbers")
    return list(corners.tolist())


def _thread_count(requested: int | None, useful: int) -> int:
    if requested is not None and not (isinstance(requested, int) and requested > 0):
        raise InputError(f"threads must be a positive integer, not {requested!r}")
    cores = os.cpu_count() or 1
    return max(1, min(requested or cores, cores, useful))
