"""From a path to a data set: each file's reader, then the steps that all formats share."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from scralign import InputError
from scralign._labels.annotation import Annotation, bounds_of
from scralign._labels.folder import Folder
from scralign._labels.limits import (
    MAX_FILES,
    MAX_LICENCE_BYTES,
    MAX_UNPACKED_BYTES,
)
from scralign._labels.locating import locate_images
from scralign._labels.problems import FaultError, Findings, Problem
from scralign._labels.reading import OnProgress, open_folder, read_labels
from scralign._labels.source import Source
from scralign._media.folders import IMAGE_SUFFIXES, is_image
from scralign._wording import counted, listed, printable
from scralign_service.learning.data.archive import unpack
from scralign_service.learning.data.boxes import apply_box_tables, drop_stray_boxes
from scralign_service.learning.data.dataset import Dataset, NoAnnotationsError, Sample
from scralign_service.learning.data.duplicates import drop_duplicates
from scralign_service.learning.data.outliers import find_outliers
from scralign_service.learning.data.parts import assign_parts, forget_lone_parts
from scralign_service.learning.data.photos import photo_keys
from scralign_service.learning.data.pictures import attach_pictures, check_images
from scralign_service.learning.data.placing import place_points, size_of
from scralign_service.learning.data.point_names import unify_points
from scralign_service.learning.data.sheet import SHEET_NAME
from scralign_service.learning.errors import DataError

_PARSING_SHARE = 0.3  # of the progress bar


def read_dataset(path: Path, on_progress: OnProgress | None = None) -> Dataset:
    """Read a folder, an annotation file or a zip. Unusable faces are left out and named."""
    return with_samples(survey_dataset(path, on_progress, check_lone_images=False)[0])


def with_samples(dataset: Dataset) -> Dataset:
    """Raises if it has none, and says why."""
    if dataset.samples:
        return dataset
    if dataset.skipped_faces or any(each.severity == "error" for each in dataset.problems):
        raise DataError(describe_failure(dataset.problems))
    unread = [str(each) for each in dataset.problems if each.kind == "other_file"]
    found = f"found no annotations, and {counted(len(dataset.unannotated), 'image')}"
    raise NoAnnotationsError("; ".join([found, *unread[:3]]))


@contextmanager
def _as_data_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise DataError(str(error)) from error


@_as_data_errors()
def survey_dataset(
    path: Path, on_progress: OnProgress | None, check_lone_images: bool
) -> tuple[Dataset, list[Annotation]]:
    """Like read_dataset, but there may be no samples. Each comes with its annotation."""
    storage = _Unpacked(path) if path.suffix.lower() == ".zip" and path.is_file() else None
    folder, files = open_folder(storage.folder if storage else path)
    findings = folder.findings
    faces = read_labels(folder, files, _within(on_progress, 0, _PARSING_SHARE))
    is_annotated = bool(faces or findings.skipped_faces)
    located = locate_images(folder, faces)
    formats = tuple(sorted({face.format for face in faces}))
    faces, point_names = unify_points(located, findings)
    faces = attach_pictures(folder, faces, _within(on_progress, _PARSING_SHARE, 1))
    faces = place_points(folder, faces)
    drop_stray_boxes(folder, faces)
    assign_parts(faces)
    faces = apply_box_tables(folder, drop_duplicates(faces, findings))
    faces = findings.keep_valid(faces, _check_extent)
    forget_lone_parts(faces)
    samples = _to_samples(folder, faces, storage)

    used = {face.image for face in faces}
    unused = [file for file in files if is_image(file) and file not in used]
    unused = [image for image in unused if image.name != SHEET_NAME]
    if is_annotated:
        for image in unused:
            findings.add("note", "unannotated", folder.place(image), "has no usable annotation")
    elif check_lone_images:
        check_images(folder, unused, _within(on_progress, _PARSING_SHARE, 1))
    licence = _read_licence(folder, faces)
    dataset = Dataset(
        samples,
        point_count=len(faces[0].points) if faces else 0,
        licence=licence,
        unannotated=tuple(unused),
        point_names=point_names or None,
        formats=formats,
        problems=findings.sorted(),
        skipped_faces=findings.skipped_faces,
        files=tuple(sorted(folder.used.union(() if is_annotated else unused), key=str)),
    )
    return dataset, faces


def describe_failure(problems: Sequence[Problem]) -> str:
    causes = [each for each in problems if each.severity == "error"]
    causes = causes or [each for each in problems if each.kind != "unannotated"]
    more = [f"and {len(causes) - 3:,} more"] if len(causes) > 3 else []
    return "; ".join([*map(str, causes[:3]), *more])


@_as_data_errors()
def list_images(path: Path) -> list[Path]:
    """The images in a folder at any depth, sorted. There is at least one."""
    if not path.is_dir():
        raise DataError(f"{path}: there is no such folder")
    findings = Findings()
    images = list(filter(is_image, Folder(path, findings).files))
    if problems := findings.sorted():
        raise DataError(describe_failure(problems))
    if not images:
        raise DataError(f"the folder holds no image ({', '.join(IMAGE_SUFFIXES)})")
    return images


class _Unpacked:
    """A zip's files, deleted once nothing refers to this."""

    def __init__(self, archive: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="scralign-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        try:
            with archive.open("rb") as file:
                unpack(file, self.folder, max_bytes=MAX_UNPACKED_BYTES, max_entries=MAX_FILES)
        except DataError as error:
            raise DataError(f"{archive.name}: {str(error).removeprefix('file: ')}") from error


def _within(on_progress: OnProgress | None, start: float, end: float) -> OnProgress:
    return lambda fraction: on_progress(start + (end - start) * fraction) if on_progress else None


def _read_licence(folder: Folder, faces: list[Annotation]) -> str | None:
    texts = []
    for file in folder.licences():
        with folder.findings.catching(faces=0):
            texts.append(Source(folder, file, MAX_LICENCE_BYTES).text.strip())
    stated = sorted({printable(face.licence) for face in faces} - {""})[:20]
    return "\n\n".join(texts or stated) or None


def _check_extent(face: Annotation) -> None:
    left, top, right, bottom = face.box or bounds_of(face.points)
    if min(right - left, bottom - top) <= 1:
        raise FaultError(face.place, "its points lie on one line, and it has no box")


def _to_samples(folder: Folder, faces: list[Annotation], storage: object) -> tuple[Sample, ...]:
    for index, kind, message in find_outliers([face.points for face in faces]):
        folder.findings.add("warning", kind, faces[index].place, message)
        faces[index].oddity = kind
    for face in faces:
        _note_missing_points(face, folder.findings)
    return tuple(
        Sample(
            face.picture_path,
            face.points,
            face.box,
            photo,
            str(face.place),
            size=size_of(face),
            part=face.part,
            frame=face.frame,
            upright=face.upright,
            oddity=face.oddity,
            storage=storage,
            depths=face.depths,
            hidden=face.hidden,
            image_name=folder.name(face.image),
        )
        for face, photo in zip(faces, photo_keys(folder, faces), strict=True)
    )


def _note_missing_points(face: Annotation, findings: Findings) -> None:
    if missing := np.flatnonzero(np.isnan(face.points[:, 0])).tolist():
        message = f"missing points: {listed(missing)}"
        findings.add("note", "missing_points", face.place, message)
