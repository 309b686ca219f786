"""`scralign align`."""

import json
import math
import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import scralign
from scralign._cli.faces import (
    ANGLES,
    CountOption,
    ForceOption,
    MinConfidenceOption,
    MinSizeOption,
    MirroredOption,
    ModelOption,
    RotationOption,
    ToLabelOption,
    blank_fit,
    face_records,
)
from scralign._cli.outputs import Outputs
from scralign._labels import FormatName
from scralign._media.folders import (
    COMMON_IMAGE_SUFFIXES,
    UNREADABLE_PHOTO_SUFFIXES,
    VIDEO_SUFFIXES,
    files_under,
    fold,
    is_image,
)
from scralign._wording import counted, noun_of, printable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MAX_THREADS = 4  # each holds a decoded photo
_ANY_VIDEO_SUFFIXES = (
    *VIDEO_SUFFIXES,
    *(".3gp", ".flv", ".h264", ".h265", ".m2ts", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".wmv"),
)


def align(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images or folders.")],
    box: Annotated[
        str | None,
        typer.Option(
            metavar="L,T,R,B", help="Align the face in this box.", show_default="find the faces"
        ),
    ] = None,
    roll: Annotated[
        float, typer.Option(help="With --box: the face's roll, in degrees clockwise.")
    ] = 0,
    model: ModelOption = None,
    min_size: MinSizeOption = None,
    max_faces: Annotated[
        int | None, typer.Option(min=1, help="Keep only this many faces, the largest.")
    ] = None,
    min_confidence: MinConfidenceOption = 0,
    rotation: RotationOption = 0,
    mirrored: MirroredOption = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a line of JSON per image.")
    ] = False,
    draw: Annotated[
        Path | None,
        typer.Option(help="Draw the faces to this file, or for several images this folder."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Labels to write: a .csv, .json, .xml, .tps or .yaml file, or a folder.",
        ),
    ] = None,
    format: Annotated[
        FormatName | None,
        typer.Option(
            help="The label format. Without --output, pts files go beside their images.",
            show_default="by --output's extension",
        ),
    ] = None,
    crops: Annotated[
        Path | None,
        typer.Option(help="Write aligned crops to this folder, as NAME_1.png and so on."),
    ] = None,
    crop_size: Annotated[int, typer.Option(help="A crop's side, in pixels.")] = 112,
    crop_template: Annotated[
        str | None,
        typer.Option(
            help="The crops' template, such as arcface or dlib.", show_default="the model's first"
        ),
    ] = None,
    to_label: ToLabelOption = None,
    count: CountOption = 20,
    force: ForceOption = False,
) -> None:
    """Find faces and fit their landmarks. Coordinates are of the photo as viewers show it."""
    from scralign._cli.least_sure import LeastSure, thumbnail_of
    from scralign._labels.files import open_labels
    from scralign._media.drawing import draw_faces
    from scralign._media.images import encode_image, read_for_aligning, read_image
    from scralign._parallel import run_ahead
    from scralign._whole_files import write_whole

    edges = None if box is None else _parse_box(box)
    named = dict(each for path in images for each in _expand(path))
    outputs = Outputs([*named, model], force)
    if output:
        outputs.refuse_input(output, "--output")
    several = len(images) > 1 or images[0].is_dir()
    drawings = _drawing_paths(named, draw, several, outputs) if draw else {}
    aligner = scralign.Aligner(model)
    noun = noun_of(aligner.metadata)
    cut = partial(scralign.crop, size=crop_size, template=crop_template, mirrored=mirrored)
    crop_stems = _crop_stems(named, crops) if crops else {}
    if crops:
        try:
            cut(*blank_fit(aligner))
        except scralign.ModelError:
            raise scralign.ModelError("--crops: the model's scheme has no crop template") from None
    labels = open_labels(named, output, format, aligner, force)
    least_sure = to_label and LeastSure(to_label, count, aligner, outputs, force)
    if least_sure and len(set(named.values())) < len(named):
        raise scralign.InputError("--to-label: two of the images have the same name")

    def fit(path: Path) -> "tuple[NDArray[np.uint8], list[scralign.Face]]":
        image = read_for_aligning(path)
        if edges:
            faces = [aligner.align(image, edges, roll=roll, rotation=rotation, mirrored=mirrored)]
        else:
            faces = aligner.find(image, min_size, rotation=rotation, mirrored=mirrored)
        faces = [face for face in faces if face.confidence >= min_confidence][:max_faces]
        colour = read_image(path) if image.ndim == 2 and (draw or (crops and faces)) else image
        pictures = {
            outputs.claim(Path(f"{crop_stems[path]}_{number}.png"), "--crops"): cut(colour, face)
            for number, face in enumerate(faces if crops else (), 1)
        }
        if draw:
            pictures[drawings[path]] = draw_faces(colour, faces, rotation, mirrored)
        for file, picture in pictures.items():
            write_whole(file, [encode_image(file, picture)], is_one_of_many=True)
        return image, faces

    wanted = [path for path in named if not (labels and labels.keeps(path))]
    for path in sorted(named.keys() - wanted):
        _tell(f"{path}: skipped, since it has labels; --force replaces them")
    failures = 0
    for path, result in run_ahead(fit, wanted, min(os.cpu_count() or 1, _MAX_THREADS)):
        try:
            image, faces = result.result()
            if labels:
                labels.add(path, faces)
        except scralign.InputError as error:
            # One bad file should not cost the rest of a folder.
            cause = str(error).removeprefix(f"{path}: ")
            if _is_video(path) and path.is_file():
                cause = "is a video; use `scralign track`"
            _tell(f"error: {path}: {cause}")
            failures += 1
            continue
        if least_sure:
            name, encode = _copy_for_labelling(path, named[path])
            least_sure.offer(name, faces, partial(thumbnail_of, image), encode)
        print(_json_line(path, faces) if as_json else _summary(path, faces, noun))
    for line in labels.finish() if labels else ():
        _tell(line)
    if least_sure:
        least_sure.write()
    raise typer.Exit(1 if failures else 0)


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr)


def _json_line(path: Path, faces: "list[scralign.Face]") -> str:
    import orjson

    # Only json takes a name that is not UTF-8, and escapes all that a terminal would act on.
    record = {"image": orjson.Fragment(json.dumps(str(path))), "faces": face_records(faces)}
    return orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _summary(path: Path, faces: "list[scralign.Face]", noun: str) -> str:
    lines = [f"{path}: {counted(len(faces), noun)}"]
    for face in faces:
        box = ",".join(f"{edge:.0f}" for edge in face.box)
        lines.append(f"  box {box}, {len(face.points)} points, confidence {face.confidence:.2f}")
        values = [f"{angle} {getattr(face.pose, angle):z.0f}" for angle in ANGLES if face.pose]
        for name, value in face.measures.items():
            values.append(f"{name} hidden" if math.isnan(value) else f"{name} {value:z.2f}")
        if values:
            lines.append(f"    {', '.join(values)}")
    return "\n".join(map(printable, lines))


def _parse_box(text: str) -> list[float]:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise scralign.InputError(f"--box is {text!r}, not LEFT,TOP,RIGHT,BOTTOM") from None
    return [left, top, right, bottom]


def _expand(path: Path) -> list[tuple[Path, Path]]:
    """Each image, and its name inside a folder of outputs."""
    if not path.is_dir():
        return [(path, Path(path.name))]
    found, others = [], []
    for file in files_under(path):
        if _is_photo(file):
            found.append((file, file.relative_to(path)))
        else:
            others.append(file)
    if others:
        kinds = Counter(file.suffix.lower() or file.name for file in others)
        names = [kind for kind, _ in kinds.most_common(8)] + ["..."] * (len(kinds) > 8)
        hint = "; for videos, use `scralign track`" if any(map(_is_video, others)) else ""
        _tell(f"{path}: skipped {counted(len(others), 'other file')} ({', '.join(names)}){hint}")
    if not found:
        raise scralign.InputError(f"{path}: the folder holds no image")
    return found


def _is_video(file: Path) -> bool:
    return file.suffix.lower() in _ANY_VIDEO_SUFFIXES


def _is_photo(file: Path) -> bool:
    """By its name, so that a damaged one is reported, or else by its content."""
    from scralign._media.image_header import read_header

    if is_image(file) or file.suffix.lower() in UNREADABLE_PHOTO_SUFFIXES:
        return True
    with suppress(scralign.InputError, OSError):
        return not _is_video(file) and file.is_file() and bool(read_header(file))
    return False


def _copy_for_labelling(path: Path, name: Path) -> tuple[Path, Callable[[], bytes]]:
    """The photo itself, or a JPEG of one that few labelling tools would open."""
    from scralign._media.images import encode_image, read_image

    if path.suffix.lower() in COMMON_IMAGE_SUFFIXES:
        return name, path.read_bytes
    return Path(f"{name}.jpg"), lambda: encode_image(f"{name}.jpg", read_image(path))


def _crop_stems(named: dict[Path, Path], folder: Path) -> dict[Path, Path]:
    """With its extension, where a photo's name would otherwise be another's."""
    uses = Counter(fold(str(name.with_suffix(""))) for name in named.values())
    if len(set(named.values())) < len(named):
        raise scralign.InputError("--crops: two of the images have the same name")
    return {
        image: folder / (name if uses[fold(str(stem := name.with_suffix("")))] > 1 else stem)
        for image, name in named.items()
    }


def _drawing_paths(
    named: dict[Path, Path], draw: Path, several: bool, outputs: Outputs
) -> dict[Path, Path]:
    from scralign._media.images import can_write

    if not (several or draw.is_dir()):
        return {image: outputs.claim(draw, "--draw") for image in named}
    return {
        image: outputs.claim(draw / (name if can_write(name) else f"{name}.jpg"), "--draw")
        for image, name in named.items()
    }
