"""From a NumPy image to the layout that the runtime reads."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from scralign._errors import InputError

PixelFormat = Literal["grey", "gray", "bgr", "rgb", "bgra", "rgba"]

# Each format's scr_format value, by channel count and name.
_FORMATS: dict[tuple[int, str | None], int] = {
    (1, None): 0,
    (1, "grey"): 0,
    (1, "gray"): 0,
    (3, None): 1,
    (3, "bgr"): 1,
    (3, "rgb"): 2,
    (4, None): 3,
    (4, "bgra"): 3,
    (4, "rgba"): 4,
}
_UINT8 = np.dtype(np.uint8)


def runtime_layout(image: NDArray[np.uint8], name: str | None) -> tuple[NDArray[np.uint8], int]:
    """The image, uncopied wherever its rows are packed, and its scr_format."""
    if not isinstance(image, np.ndarray) or image.dtype != _UINT8:
        found = getattr(image, "dtype", type(image).__name__)
        raise InputError(f"the image must be a NumPy array of uint8, not {found}")
    shape = image.shape
    channels = shape[2] if len(shape) == 3 else 1 if len(shape) == 2 else 0
    code = _FORMATS.get((channels, name))
    if code is None:
        raise InputError(_mismatch(shape, channels, name))

    strides = image.strides
    if channels == 3 and strides[2] == -1:
        # image[:, :, ::-1], the usual way to swap red and blue.
        return runtime_layout(image[:, :, ::-1], "bgr" if name == "rgb" else "rgb")
    packed = strides[1] == channels and (channels == 1 or strides[2] == 1)
    if packed and strides[0] >= shape[1] * channels:
        return image, code
    return np.ascontiguousarray(image), code


def _mismatch(shape: tuple[int, ...], channels: int, name: str | None) -> str:
    fitting = [known for count, known in _FORMATS if count == channels and known]
    if not fitting:
        return f"the image must be (height, width) or (height, width, 1, 3 or 4), not {shape}"
    return f"format {name!r} does not fit an image of shape {shape}: use {' or '.join(fitting)}"
