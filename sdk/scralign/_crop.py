"""Aligned crops."""

from collections.abc import Mapping
from operator import index

import numpy as np
from numpy.typing import NDArray

from scralign import _runtime
from scralign._errors import InputError, ModelError
from scralign._face import Anchor, Face
from scralign._pixels import PixelFormat, runtime_layout

Template = Mapping[str | int, tuple[float, float]]


def crop(
    image: NDArray[np.uint8],
    face: Face,
    size: int | tuple[int, int] = 112,
    *,
    template: str | Template | None = None,
    format: PixelFormat | None = None,
    mirrored: bool = False,
) -> NDArray[np.uint8]:
    """The face, upright, in `size` or (width, height) pixels with the image's own channels.

    `template` names one of the model's: the bundled model has "arcface", its default, and "dlib".
    Or it maps points, by number or by a point's or group's name, to their pixels in the crop.
    YUV formats give BGR. `format` and `mirrored` are as they were for finding the face.
    """
    pixels, layout = runtime_layout(image, format, 0, mirrored)
    width, height = _sides(size)
    if isinstance(template, Mapping):
        anchors = _own_anchors(template, face, width, height)
    else:
        anchors = _named_anchors(template, face)
    points = np.ascontiguousarray(face.points, np.float32)
    if points.shape[1:] != (2,):
        raise InputError(f"the face's points must be (P, 2), not {points.shape}")
    channels = pixels.shape[2:]
    if format in ("yuyv", "nv12", "nv21", "i420"):
        pixels, channels = np.ascontiguousarray(pixels if format == "yuyv" else image), (3,)
    output = np.empty((height, width, *channels), np.uint8)
    _runtime.crop(pixels, layout, points, anchors, output)
    # A view with its channels reversed is read in its own order.
    is_swapped = pixels.shape[2:] == (3,) and pixels.strides[2] != image.strides[2]
    return output[..., ::-1].copy() if is_swapped else output


def _sides(size: int | tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = map(index, np.broadcast_to(size, 2))
        if 1 <= min(width, height) <= max(width, height) <= _runtime.MAX_CROP_SIDE:
            return width, height
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"size must be one or two whole numbers from 1 to {_runtime.MAX_CROP_SIDE}, not {size!r}"
    )


def _named_anchors(name: str | None, face: Face) -> list[Anchor]:
    templates = face._scheme.crop_templates
    if not templates:
        raise ModelError("the model has no crop template: pass one, as {point: (x, y), ...}")
    if name is not None and not (isinstance(name, str) and name in templates):
        raise InputError(f"the model has no template {name!r}; it has: {', '.join(templates)}")
    return templates[name or next(iter(templates))]


def _own_anchors(template: Template, face: Face, width: int, height: int) -> list[Anchor]:
    anchors = []
    for part, place in template.items():
        try:
            numbers = (
                face._numbers(part) if isinstance(part, str) else range(len(face.points))[part]
            )
            x, y = map(float, place)
        except KeyError as error:
            raise InputError(error.args[0]) from None
        except (TypeError, ValueError, IndexError):
            raise InputError(
                f"the template must map the face's points to (x, y), not {part!r} to {place!r}"
            ) from None
        anchors.append((np.atleast_1d(numbers).tolist(), x / width, y / height))
    return anchors
