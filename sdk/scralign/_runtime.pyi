"""The native module. M is images, S starts for each, P points; shapes are complex, in pixels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

def kernel_target() -> str:
    """The kernels in use: "avx2" or "portable"."""

class Aligner:
    def __init__(self, source: bytes, is_path: bool, /) -> None: ...
    @property
    def point_count(self) -> int: ...
    @property
    def metadata(self) -> bytes: ...
    def align(
        self, image: NDArray[np.uint8], format: int, box: ArrayLike, roll: float, /
    ) -> tuple[
        NDArray[np.float32], float, tuple[float, float, float, float], NDArray[np.float32]
    ]: ...
    def take_timings(self) -> tuple[int, dict[int, int]]: ...

class Sampler:
    """Runs a model up to its last stage. A state (2, P) holds the shape that the last stage's
    canvas is drawn for, then the shape that the stage starts from."""

    def __init__(self, model: bytes, /) -> None: ...
    def advance(
        self,
        images: NDArray[np.uint8],
        poses: NDArray[np.complex64],
        states: NDArray[np.complex64],
        /,
    ) -> None:
        """Fills `states` (M, S, 2, P) from starts (M, S, 2): a box's turned side, and its centre."""

    def observe(
        self,
        images: NDArray[np.uint8],
        states: NDArray[np.complex64],
        tapes: NDArray[np.uint8],
        steps: NDArray[np.complex64],
        moved: NDArray[np.complex64],
        /,
    ) -> None:
        """Runs the last stage. Fills its tapes, the image-frame vector of one canvas pixel to the
        right (M, S), and the shapes after it (M, S, P)."""

def describe_patches(
    patches: NDArray[np.uint8], sift: NDArray[np.uint8], bins: NDArray[np.uint8], /
) -> None:
    """For patches (N, 21, 21), fills SIFT (N, 128) and BASIFT's orientation bins (N, 256)."""
