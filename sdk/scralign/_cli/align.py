"""`scralign align`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import scralign


def align(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...")],
    box: Annotated[str, typer.Option(metavar="L,T,R,B", help="The face's box, in pixels.")],
    model: Annotated[
        Path | None, typer.Option(help="A .scrm file.", show_default="the bundled face model")
    ] = None,
    roll: Annotated[float, typer.Option(help="The face's clockwise turn, in degrees.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line an image.")] = False,
    draw: Annotated[
        Path | None, typer.Option(help="A picture to write; with several images, a folder.")
    ] = None,
) -> None:
    """Fit landmarks to the face in a box."""
    from scralign._drawing import draw_face
    from scralign._images import read_image, write_image

    edges = _parse_box(box)
    pictures = _picture_paths(images, draw) if draw else None
    aligner = scralign.Aligner(model)
    for path in images:
        image = read_image(path)
        try:
            face = aligner.align(image, edges, roll=roll)
        except scralign.InputError as error:
            raise scralign.InputError(f"{path}: {error}") from None
        if pictures:
            write_image(pictures[path], draw_face(image, face))
        points = face.points.astype(float).round(3).tolist()
        if as_json:
            found = {
                "box": edges,
                "confidence": round(face.confidence, 4),
                "points": points,
                "expected_errors": face.expected_errors.astype(float).round(3).tolist(),
            }
            print(json.dumps({"image": str(path), "faces": [found]}))
        else:
            print(f"{path}: {len(points)} points, confidence {face.confidence:.2f}")
            if not pictures:
                print("\n".join(f"{x:.2f} {y:.2f}" for x, y in points))


def _parse_box(text: str) -> list[float]:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise scralign.InputError(f"--box is {text!r}, not LEFT,TOP,RIGHT,BOTTOM") from None
    return [left, top, right, bottom]


def _picture_paths(images: list[Path], draw: Path) -> dict[Path, Path]:
    in_folder = len(images) > 1 or draw.is_dir()
    pictures = {image: draw / image.name if in_folder else draw for image in images}
    taken = {image.resolve() for image in images}
    for picture in pictures.values():
        if picture.resolve() in taken:
            raise scralign.InputError(f"--draw would overwrite {picture}")
        taken.add(picture.resolve())
    if in_folder:
        try:
            draw.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise scralign.InputError(f"--draw {draw}: {error.strerror}") from None
    return pictures
