"""What `align` and `track` share: their options, and how they write a face."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from scralign import Face

ModelOption = Annotated[
    Path | None, typer.Option(help="A .scrm file.", show_default="the bundled face model")
]
MinSizeOption = Annotated[
    float | None,
    typer.Option(help="The smallest face to find, in pixels.", show_default="by the image's size"),
]


def face_record(face: "Face") -> dict[str, Any]:
    return ({} if face.id is None else {"id": face.id}) | {
        "confidence": round(face.confidence, 4),
        "box": [round(edge, 2) for edge in face.box],
        "points": face.points.astype(float).round(3).tolist(),
        "expected_errors": face.expected_errors.astype(float).round(3).tolist(),
    }
