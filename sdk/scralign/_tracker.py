"""Following faces through a video."""

import threading

import numpy as np
from numpy.typing import NDArray

from scralign._aligner import Aligner, Face
from scralign._errors import InputError
from scralign._lifecycle import reset_after_fork
from scralign._pixels import PixelFormat, runtime_layout


class Tracker:
    """Follows the faces of one video. Several trackers may share an aligner."""

    def __init__(
        self,
        aligner: Aligner,
        *,
        min_size: float | None = None,
        max_faces: int | None = None,
        smooth: bool = True,
    ) -> None:
        """`min_size` is the smallest new face; by default it follows the faces in sight.

        Once `max_faces` (at most 32) are in sight, no time is spent on looking for more.
        """
        self._aligner = aligner
        self._options = (min_size or 0, max_faces or 0, bool(smooth))
        try:
            self._native = aligner._native.new_tracker(*self._options)
        except TypeError:
            raise InputError(
                f"min_size must be a number and max_faces an integer, "
                f"not {min_size!r} and {max_faces!r}"
            ) from None
        self._one_at_a_time = threading.Lock()
        reset_after_fork(self._reset)

    def _reset(self) -> None:
        # An update that another thread had begun never ends here, and has left half a state.
        is_torn = not self._one_at_a_time.acquire(blocking=False)
        self._one_at_a_time = threading.Lock()
        if is_torn:
            self._native = self._aligner._native.new_tracker(*self._options)

    def update(
        self,
        frame: NDArray[np.uint8],
        timestamp: float,
        *,
        format: PixelFormat | None = None,
        rotation: int = 0,
        mirrored: bool = False,
    ) -> list[Face]:
        """The faces in the next frame, in order of id. `timestamp` is in seconds.

        The frame is described as for `Aligner.align`.
        """
        pixels, layout = runtime_layout(frame, format, rotation, mirrored)
        try:
            with self._one_at_a_time:
                return self._aligner._native.track(pixels, layout, self._native, timestamp)
        except TypeError:
            raise InputError(f"the timestamp must be in seconds, not {timestamp!r}") from None
