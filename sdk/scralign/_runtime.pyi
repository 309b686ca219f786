"""The native module. M is images, S starts for each, P points; shapes are complex, in pixels."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scralign._face import Anchor, Face

_Layout: TypeAlias = tuple[int, int, int]  # scr_format, rotation, mirrored
_Image: TypeAlias = tuple[NDArray[np.uint8], _Layout]

# The limits and sizes of the runtime and of its model format.
MIN_POINTS: int
MAX_POINTS: int
MAX_MEASURES: int
MAX_CROP_TEMPLATES: int
MAX_TIERS: int
MAX_MODEL_BYTES: int
MAX_IMAGE_SIDE: int
MAX_CROP_SIDE: int
MAX_CANVAS_SIDE: int
MAX_ACTIVATION: int
SMALLEST_FACE: int
LEVELS: int
DESCRIPTOR_SIZE: int
PANEL_WIDTH: int
SIFT_WINDOW: int
ALIGNMENT: int

def crop(
    image: NDArray[np.uint8],
    layout: _Layout,
    points: NDArray[np.float32],
    anchors: list[Anchor],
    output: NDArray[np.uint8],
    /,
) -> None: ...
def kernel_target() -> str:
    """The kernels in use, such as "avx2" or "neon-dot"."""

class Tracker: ...

class Aligner:
    def __init__(self, source: bytes, is_path: bool, /) -> None: ...
    @property
    def point_count(self) -> int: ...
    @property
    def has_detector(self) -> bool: ...
    @property
    def needed_runtime(self) -> str: ...
    @property
    def metadata(self) -> bytes: ...
    def align(
        self, image: NDArray[np.uint8], layout: _Layout, box: ArrayLike, roll: float, /
    ) -> Face: ...
    def find(self, image: NDArray[np.uint8], layout: _Layout, min_size: float, /) -> list[Face]: ...
    def align_many(
        self, images: list[_Image], boxes: ArrayLike, roll: float, threads: int, /
    ) -> list[list[Face]]: ...
    def find_many(
        self, images: list[_Image], min_size: float, threads: int, /
    ) -> list[list[Face]]: ...
    def new_tracker(self, min_size: float, max_faces: int, smooth: bool, /) -> Tracker: ...
    def track(
        self, image: NDArray[np.uint8], layout: _Layout, tracker: Tracker, seconds: float, /
    ) -> list[Face]: ...
    def take_timings(self) -> tuple[int, dict[int, int]]: ...

def take_batch(
    source: Aligner | None,
    /,
    *,
    model: str,
    version: int,
    device_type: str,
    installation: str | None = None,
    os: str | None = None,
    device_name: str | None = None,
    thermal_state: str | None = None,
    failure: str | None = None,
    simulated: bool = False,
) -> str | None:
    """Empties the aligner's records into a telemetry batch. None without a frame or a failure."""

def answer_to_pattern(model: bytes, /) -> bytes:
    """The contents of the model's KNOW section."""

def model_parts(model: bytes, /) -> dict[str, Any]:
    """What the loader read, named as in model.h. Arrays are bytes, and blocks keep their panels."""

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
        """Fills `states` (M, S, 2, P) from starts (M, S, 2): a box's top edge and centre."""

    def observe(
        self,
        images: NDArray[np.uint8],
        states: NDArray[np.complex64],
        activations: NDArray[np.uint8],
        steps: NDArray[np.complex64],
        moved: NDArray[np.complex64],
        logits: NDArray[np.float32],
        /,
    ) -> None:
        """Runs the last stage. Fills its activations, the image-frame vector of one canvas pixel
        to the right (M, S), the shapes after it (M, S, P) and their presence logits (M, S)."""

    def scan(
        self,
        images: NDArray[np.uint8],
        min_size: float,
        poses: NDArray[np.complex64],
        logits: NDArray[np.float32],
        /,
    ) -> None:
        """Writes the detector's best candidates, if any, into (M, S, 2) and (M, S)."""

def describe_patches(
    patches: NDArray[np.uint8], sift: NDArray[np.uint8], bins: NDArray[np.uint8], /
) -> None:
    """For patches (N, 21, 21), fills SIFT (N, 128) and BASIFT's orientation bins (N, 256)."""
