"""From a path to a data set: each file's reader, then the steps that all formats share."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from scralign._media.folders import IMAGE_SUFFIXES, is_image
from scralign._wording import counted, printable
from scralign_service.learning.data.annotation import Annotation
from scralign_service.learning.data.archive import unpack
from scralign_service.learning.data.boxes import apply_box_tables, drop_stray_boxes
from scralign_service.learning.data.dataset import Dataset, NoAnnotationsError
from scralign_service.learning.data.duplicates import drop_duplicates
from scralign_service.learning.data.folder import Folder, Surroundings
from scralign_service.learning.data.formats import READERS, may_hold_annotations, read_annotations
from scralign_service.learning.data.limits import (
    MAX_FILES,
    MAX_LICENCE_BYTES,
    MAX_POINTS_IN_ALL,
    MAX_SAMPLES,
    MAX_UNPACKED_BYTES,
)
from scralign_service.learning.data.locating import locate_images
from scralign_service.learning.data.parts import assign_parts, forget_lone_parts, training_parts
from scralign_service.learning.data.pictures import OnProgress, attach_pictures, check_images
from scralign_service.learning.data.placing import place_points
from scralign_service.learning.data.point_names import in_order_of, unify_points
from scralign_service.learning.data.problems import Findings, Problem
from scralign_service.learning.data.samples import check_extent, to_samples
from scralign_service.learning.data.sheet import SHEET_NAME
from scralign_service.learning.errors import DataError

_LICENCE_FILES = [stem + end for stem in ("LICENSE", "LICENCE") for end in ("", ".txt", ".md")]
_PARSING_SHARE = 0.3  # of the progress bar


def read_dataset(path: Path, on_progress: OnProgress | None = None) -> Dataset:
    """Read a folder, an annotation file or a zip. Unusable faces are left out and named."""
    dataset = survey_dataset(path, on_progress, check_lone_images=False)
    if dataset.samples:
        return dataset
    if dataset.skipped_faces or any(each.severity == "error" for each in dataset.problems):
        raise DataError(describe_failure(dataset.problems))
    unread = [str(each) for each in dataset.problems if each.kind == "other_file"]
    found = f"found no annotations, and {counted(len(dataset.unannotated), 'image')}"
    raise NoAnnotationsError("; ".join([found, *unread[:3]]))


def read_for_training(
    path: Path, validation: Path | None = None, on_progress: OnProgress | None = None
) -> tuple[Dataset, Dataset | None]:
    share = 0.8 if validation else 1
    dataset = read_dataset(path, _within(on_progress, 0, share))
    held_out = read_dataset(validation, _within(on_progress, share, 1)) if validation else None
    return training_parts(dataset, held_out and in_order_of(dataset.point_names, held_out))


def survey_dataset(path: Path, on_progress: OnProgress | None, check_lone_images: bool) -> Dataset:
    """Like read_dataset, but the result may have no samples."""
    folder, files, storage = _open(Path(os.path.abspath(path)), path)  # noqa: PTH100
    findings = folder.findings
    faces = _parse(folder, files, _within(on_progress, 0, _PARSING_SHARE))
    is_annotated = bool(faces or findings.skipped_faces)
    located = locate_images(folder, faces)
    formats = tuple(sorted({face.format for face in faces}))
    faces, point_names = unify_points(located, findings)
    faces = attach_pictures(folder, faces, _within(on_progress, _PARSING_SHARE, 1))
    faces = place_points(folder, faces)
    drop_stray_boxes(folder, faces)
    assign_parts(faces)
    faces = apply_box_tables(folder, drop_duplicates(faces, findings))
    faces = findings.sift(faces, check_extent)
    forget_lone_parts(faces)
    samples = to_samples(folder, faces, storage)

    used = {face.image for face in faces}
    unused = [file for file in files if is_image(file) and file not in used]
    unused = [image for image in unused if image.name != SHEET_NAME]
    if is_annotated:
        for image in unused:
            findings.add("note", "unannotated", folder.place(image), "has no usable annotation")
    elif check_lone_images:
        check_images(folder, unused, _within(on_progress, _PARSING_SHARE, 1))
    return Dataset(
        samples,
        point_count=len(faces[0].points) if faces else 0,
        licence=_read_licence(folder, faces),
        unannotated=tuple(unused),
        point_names=point_names or None,
        formats=formats,
        problems=findings.sorted(),
        skipped_faces=findings.skipped_faces,
    )


def describe_failure(problems: Sequence[Problem]) -> str:
    causes = [each for each in problems if each.severity == "error"]
    causes = causes or [each for each in problems if each.kind != "unannotated"]
    more = [f"and {len(causes) - 3:,} more"] if len(causes) > 3 else []
    return "; ".join([*map(str, causes[:3]), *more])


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


def _open(path: Path, given: Path) -> tuple[Folder, list[Path], _Unpacked | None]:
    if not path.exists():
        raise DataError(f"{given}: there is no such file or folder")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip":
        storage = None if path.is_dir() else _Unpacked(path)
        folder = Folder(storage.folder if storage else path, Findings())
        return folder, folder.files, storage
    if suffix not in READERS:
        raise DataError(
            f"{path.name}: a data set is a folder, a .zip or an annotation file "
            f"({', '.join(READERS)})"
        )
    return Surroundings(path, Findings()), [path], None


def _parse(folder: Folder, files: list[Path], on_progress: OnProgress) -> list[Annotation]:
    faces, points = [], 0
    files = list(filter(may_hold_annotations, files))
    for done, file in enumerate(files):
        for face in read_annotations(folder, file):
            faces.append(face)
            points += len(face.points)
            if len(faces) > MAX_SAMPLES or points > MAX_POINTS_IN_ALL:
                raise DataError(
                    f"the data set holds over the limit of {MAX_SAMPLES:,} faces "
                    f"or {MAX_POINTS_IN_ALL:,} points"
                )
            on_progress(done / len(files))
    return faces


def _within(on_progress: OnProgress | None, start: float, end: float) -> OnProgress:
    return lambda fraction: on_progress(start + (end - start) * fraction) if on_progress else None


def _read_licence(folder: Folder, faces: list[Annotation]) -> str | None:
    texts = []
    for file in folder.entries(folder.root, *_LICENCE_FILES):
        with folder.findings.catching(faces=0):
            texts.append(folder.read_text(file, MAX_LICENCE_BYTES).strip())
    stated = sorted({printable(face.licence) for face in faces} - {""})[:20]
    return "\n\n".join(texts or stated) or None
