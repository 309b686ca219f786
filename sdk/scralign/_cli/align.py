"""`scralign align`."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import scralign
from scralign._cli.faces import MinSizeOption, ModelOption, face_record
from scralign._media.folders import files_under, is_image
from scralign._wording import counted

if TYPE_CHECKING:
    from scralign._labels.files import LabelFile, PtsFiles

_MAX_THREADS = 4  # each holds a decoded photo


def align(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images or folders.")],
    box: Annotated[
        str | None,
        typer.Option(metavar="L,T,R,B", help="A face's box.", show_default="find the faces"),
    ] = None,
    roll: Annotated[float, typer.Option(help="With --box: its clockwise turn, in degrees.")] = 0,
    model: ModelOption = None,
    min_size: MinSizeOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line an image.")] = False,
    draw: Annotated[
        Path | None, typer.Option(help="A picture to write; for several images, a folder.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Labels to write: an .xml, .json or .csv file, or a folder for .pts files.",
        ),
    ] = None,
    format: Annotated[
        Literal["pts", "imglab", "coco", "csv"] | None,
        typer.Option(
            help="Without --output, pts files go beside their images.",
            show_default="by --output's extension",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace labels that exist.")
    ] = False,
) -> None:
    """Find faces and fit their landmarks. Coordinates are of the photo as viewers show it."""
    from scralign._media.drawing import draw_faces
    from scralign._media.images import read_image, write_image
    from scralign._parallel import run_ahead

    edges = None if box is None else _parse_box(box)
    named = dict(each for path in images for each in _expand(path))
    pictures = _picture_paths(named, draw, len(images) > 1 or images[0].is_dir()) if draw else {}
    aligner = scralign.Aligner(model)
    labels = _open_labels(named, output, format, aligner, overwrite)

    def fit(path: Path) -> "list[scralign.Face]":
        image = read_image(path)
        faces = [aligner.align(image, edges, roll=roll)] if edges else aligner.find(image, min_size)
        if draw:
            write_image(pictures[path], draw_faces(image, faces))
        return faces

    wanted = [path for path in named if not (labels and labels.keeps(path))]
    for path in sorted(named.keys() - wanted):
        print(f"{path}: skipped, since it has labels; --overwrite replaces them", file=sys.stderr)
    failures = 0
    for path, result in run_ahead(fit, wanted, min(os.cpu_count() or 1, _MAX_THREADS)):
        try:
            faces = result.result()
            if labels:
                labels.add(path, faces)
        except scralign.InputError as error:
            # One bad file should not cost the rest of a folder.
            print(f"error: {path}: {str(error).removeprefix(f'{path}: ')}", file=sys.stderr)
            failures += 1
            continue
        if as_json:
            print(json.dumps({"image": str(path), "faces": [face_record(face) for face in faces]}))
        else:
            _print_summary(path, faces)
    if labels:
        labels.finish()
    raise typer.Exit(1 if failures else 0)


def _open_labels(
    named: dict[Path, Path],
    output: Path | None,
    format: str | None,
    aligner: "scralign.Aligner",
    overwrite: bool,
) -> "PtsFiles | LabelFile | None":
    from scralign._labels.files import FORMAT_OF_SUFFIX, LabelFile, PtsFiles

    if output is None:
        if format not in (None, "pts"):
            raise scralign.InputError(f"--format {format} needs --output")
        return PtsFiles({image: image for image in named}, overwrite) if format else None
    format = format or FORMAT_OF_SUFFIX.get(output.suffix.lower())
    if format and format != "pts":
        return LabelFile(output, format, aligner, overwrite)
    if output.suffix.lower() == ".pts" and len(named) == 1:
        [image] = named
        return PtsFiles({image: output.with_suffix(image.suffix)}, overwrite)
    if output.is_file() or (output.suffix and not format and not output.is_dir()):
        raise scralign.InputError(
            f"{output}: --output is an .xml, .json or .csv file, or a folder for .pts files"
        )
    return PtsFiles({image: output / name for image, name in named.items()}, overwrite)


def _print_summary(path: Path, faces: "list[scralign.Face]") -> None:
    print(f"{path}: {counted(len(faces), 'face')}")
    for face in faces:
        box = ",".join(f"{edge:.0f}" for edge in face.box)
        print(f"  box {box}, {len(face.points)} points, confidence {face.confidence:.2f}")


def _parse_box(text: str) -> list[float]:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise scralign.InputError(f"--box is {text!r}, not LEFT,TOP,RIGHT,BOTTOM") from None
    return [left, top, right, bottom]


def _expand(path: Path) -> list[tuple[Path, Path]]:
    """Each image, and its name inside a folder of pictures."""
    if not path.is_dir():
        return [(path, Path(path.name))]
    found = [(file, file.relative_to(path)) for file in files_under(path) if is_image(file)]
    if not found:
        raise scralign.InputError(f"{path}: the folder holds no image")
    return found


def _picture_paths(named: dict[Path, Path], draw: Path, several: bool) -> dict[Path, Path]:
    in_folder = several or draw.is_dir()
    pictures = {image: draw / name if in_folder else draw for image, name in named.items()}
    taken = {image.resolve() for image in pictures}
    for picture in pictures.values():
        if picture.resolve() in taken:
            raise scralign.InputError(f"--draw would overwrite {picture}")
        taken.add(picture.resolve())
    for folder in {picture.parent for picture in pictures.values()}:
        folder.mkdir(parents=True, exist_ok=True)
    return pictures
