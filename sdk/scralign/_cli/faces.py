"""What `align` and `track` share: their options, and how they write a face."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from scralign import Aligner, Face

ANGLES = ("yaw", "pitch", "roll")
_ARRAY_DECIMALS = {"points": 3, "expected_errors": 3, "depths": 2, "visibility": 3}


def _right_angle(degrees: int) -> int:
    if degrees not in (0, 90, 180, 270):
        raise typer.BadParameter(f"{degrees} is not 0, 90, 180 or 270")
    return degrees


ModelOption = Annotated[
    Path | None, typer.Option(help="A .scrm file.", show_default="the bundled face model")
]
MinSizeOption = Annotated[
    float | None,
    typer.Option(help="The smallest face to find, in pixels.", show_default="by the image's size"),
]
RotationOption = Annotated[
    int,
    typer.Option(
        help="The clockwise rotation that makes the image upright: 0, 90, 180 or 270. "
        "Coordinates are still those of the unrotated image.",
        callback=_right_angle,
    ),
]
MirroredOption = Annotated[
    bool, typer.Option("--mirrored", help="The image is mirrored, as from a selfie camera.")
]
MinConfidenceOption = Annotated[
    float, typer.Option(min=0, max=1, help="Leave out faces below this confidence.")
]
ToLabelOption = Annotated[
    Path | None,
    typer.Option(
        help="Write the pictures that the model is least sure of, with its labels, to a new "
        "folder. Name a file in it, such as new/labels.json, for a format other than pts."
    ),
]
CountOption = Annotated[
    int, typer.Option("--count", min=1, max=500, help="With --to-label: how many pictures.")
]
ForceOption = Annotated[
    bool, typer.Option("--force", "--overwrite", help="Replace files that exist, except inputs.")
]


def face_records(faces: "Sequence[Face]") -> list[dict[str, Any]]:
    """For orjson, which writes arrays ten times as fast as json does, and NaN as null.

    The faces are one model's. Rounding them together takes little longer than rounding one.
    """
    import numpy as np

    records = list(map(_scalars, faces))
    for name, decimals in _ARRAY_DECIMALS.items():
        if faces and getattr(faces[0], name) is not None:
            rounded = np.array([getattr(face, name) for face in faces]).round(decimals)
            for record, values in zip(records, rounded, strict=True):
                record[name] = values
    return records


def _scalars(face: "Face") -> dict[str, Any]:
    record: dict[str, Any] = {} if face.id is None else {"id": face.id}
    record["confidence"] = round(face.confidence, 4)
    record["box"] = [round(edge, 2) for edge in face.box]
    if face.pose is not None:
        record["pose"] = {angle: round(getattr(face.pose, angle), 2) for angle in ANGLES}
    if face.measures:
        record["measures"] = {name: round(value, 3) for name, value in face.measures.items()}
    return record


def blank_fit(aligner: "Aligner") -> "tuple[NDArray[np.uint8], Face]":
    """An image of nothing and a fit to it, which show what a model gives before any work."""
    import numpy as np

    image = np.zeros((64, 64), np.uint8)
    face = aligner.align(image, (0, 0, 63, 63))
    aligner.take_timings()
    return image, face
