"""From any format that is read to any that is written."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from scralign import InputError
from scralign._labels.annotation import Annotation
from scralign._labels.files import (
    FEATURES,
    FILE_FOR_EACH_IMAGE,
    blank_labels,
    check_absent,
    check_copy,
    choose_format,
    copy_image,
    open_writer,
)
from scralign._labels.formats import FORMATS
from scralign._labels.formats.deeplabcut import VIDEOS_FOLDER
from scralign._labels.formats.yolo import CONFIG_SUFFIXES
from scralign._labels.reading import OnProgress
from scralign._media.images import write_image
from scralign._media.orientation import turn_box, turn_points
from scralign._whole_files import write_whole
from scralign._wording import printable
from scralign_service.learning.data.dataset import Dataset, Sample
from scralign_service.learning.data.reading import survey_dataset, with_samples


class Converted(NamedTuple):
    dataset: Dataset
    format: str
    copied_images: int
    losses: list[str]
    """A sentence for each thing that the format cannot hold."""


def convert_dataset(
    path: Path,
    output: Path,
    format: str | None = None,
    *,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Converted:
    """Images that are not under the output's folder are copied there, so that it is a data set."""
    format = choose_format(output, format)
    dataset, faces = survey_dataset(path, on_progress, check_lone_images=False)
    samples = with_samples(dataset).samples
    has_config = output.suffix.lower() in CONFIG_SUFFIXES
    is_folder = format in FILE_FOR_EACH_IMAGE and not has_config
    is_folder &= output.suffix.lower() not in FORMATS[format].suffixes
    root = (output if is_folder else output.parent).resolve()
    nouns = {printable(face.category) for face in faces if not face.category.isdecimal()}
    noun = nouns.pop() if len(nouns) == 1 else ""
    blank = blank_labels(dataset.point_names, dataset.point_count, noun or "shape")
    with tempfile.TemporaryDirectory(prefix="scralign-") as scratch:
        files = _image_files(samples, Path(scratch))
        places, real = {}, {}
        resolved = cache(Path.resolve)  # many images share a folder
        for sample in samples:
            file, name = files[sample.image]
            is_lasting = sample.storage is None and sample.frame is None
            real[file] = resolved(file.parent) / file.name
            places[file] = _place(real[file], name, root, format, is_lasting)
        copies = {file: place for file, place in places.items() if real[file] != place}
        copied = sum(not place.exists() for place in copies.values())
        if format == "yolo":  # which makes its own copies
            places, names = {file: file for file in places}, dict(files.values())
        else:
            names = {place: place.relative_to(root) for place in places.values()}
        writer = open_writer(names, output, format, blank, force)
        _check_replaced({old for each in names for old in writer.existing(each)}, dataset, force)
        for step in (check_copy, copy_image) if format != "yolo" else ():
            for file, place in copies.items():
                step(file, place)
        by_image = defaultdict(list)
        for sample, face in zip(samples, faces, strict=True):
            by_image[places[files[sample.image][0]]].append((sample, _upright(face)))
        for image, pairs in by_image.items():
            sample, first = pairs[0]
            group = sample.photo if first.group else ""
            writer.add_shapes(image, [face for _, face in pairs], sample.part, group)
    held = FORMATS[format].holds.split()
    if all(image.parts[-3:-2] == (VIDEOS_FOLDER,) for image in by_image) and format != "yolo":
        held.append("group")
    lacking = [FEATURES[each] for each in _features(dataset, faces) if each not in held]
    losses = [*(f"{format} cannot hold {each}" for each in lacking), *writer.finish()]
    if dataset.licence and not any(root.glob("[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*")):
        if copies:
            write_whole(root / "LICENSE", [f"{dataset.licence}\n".encode()])
        else:
            losses.append("the licence was not written; put a LICENSE file beside the labels")
    return Converted(dataset, format, copied, losses)


def _check_replaced(files: set[Path], dataset: Dataset, force: bool) -> None:
    inputs = {file.resolve() for file in dataset.files} if files else set()
    for file in sorted(files):
        if file.resolve() in inputs:
            raise InputError(f"{file}: is one of the inputs; choose another --output")
        check_absent(file, force)


def _image_files(samples: tuple[Sample, ...], scratch: Path) -> dict[Path, tuple[Path, Path]]:
    """For each picture, a file that holds it and a name for a copy. Frames are saved as PNG."""
    files = {each.image if each.frame is None else each.image.parent for each in samples}
    common = os.path.commonpath({file.parent for file in files})
    named = {}
    for sample in samples:
        if sample.frame is None:
            named[sample.image] = sample.image, sample.image.relative_to(common)
        elif sample.image not in named:
            video = sample.image.parent.relative_to(common)
            name = video.with_name(video.name.replace(".", "_")) / f"frame_{sample.frame:06}.png"
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            write_image(scratch / name, sample.read_image())
            named[sample.image] = scratch / name, name
    return named


def _place(image: Path, name: Path, root: Path, format: str, is_lasting: bool) -> Path:
    """Where the labels will say that it is."""
    images = root if format in ("pts", "labelme", "deeplabcut") else root / "images"
    is_there = image.is_relative_to(images if format == "yolo" else root)
    return image if is_there and is_lasting else images / name


def _upright(face: Annotation) -> Annotation:
    """Writers take shapes on the photo as a viewer shows it."""
    if not face.upright:
        turn = face.picture.stored_size, face.picture.orientation
        face.points, face.box = (
            turn_points(face.points, *turn),
            face.box and turn_box(face.box, *turn),
        )
    return face


def _features(dataset: Dataset, faces: list[Annotation]) -> Iterator[str]:
    if dataset.point_names:
        yield "names"
    if any(face.hidden is not None and face.hidden.any() for face in faces):
        yield "hidden"
    if any(face.depths is not None for face in faces):
        yield "depths"
    for field in ("box", "identity", "tps", "part", "group"):
        if any(getattr(face, field) for face in faces):
            yield field
