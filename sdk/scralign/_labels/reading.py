"""From a path to its annotations, and to the files that they need. No image is opened."""

import os
from collections.abc import Callable
from pathlib import Path

from scralign._errors import InputError
from scralign._labels.annotation import Annotation
from scralign._labels.folder import Folder, Surroundings
from scralign._labels.formats import READERS, may_hold_annotations, read_annotations
from scralign._labels.limits import MAX_POINTS_IN_ALL, MAX_SAMPLES
from scralign._labels.locating import locate_images
from scralign._labels.problems import Findings
from scralign._media.folders import VIDEO_SUFFIXES, is_image

OnProgress = Callable[[float], None]


def open_folder(path: Path) -> tuple[Folder, list[Path]]:
    """For a folder or one annotation file: where to look, and the files to read."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    path = Path(os.path.abspath(path))  # noqa: PTH100 (keeps links)
    if path.is_dir():
        folder = Folder(path, Findings())
        return folder, folder.files
    if path.suffix.lower() not in READERS:
        raise InputError(
            f"{path.name}: a data set is a folder, a .zip or an annotation file "
            f"({', '.join(READERS)})"
        )
    return Surroundings(path, Findings()), [path]


def read_labels(folder: Folder, files: list[Path], on_progress: OnProgress) -> list[Annotation]:
    faces, points = [], 0
    files = list(filter(may_hold_annotations, files))
    for done, file in enumerate(files):
        for face in read_annotations(folder, file):
            faces.append(face)
            points += len(face.points)
            if len(faces) > MAX_SAMPLES or points > MAX_POINTS_IN_ALL:
                raise InputError(
                    f"the data set holds over the limit of {MAX_SAMPLES:,} faces "
                    f"or {MAX_POINTS_IN_ALL:,} points"
                )
            on_progress(done / len(files))
    return faces


def used_files(path: Path) -> list[Path]:
    """The labels, boxes, licence, images and videos. Where there are no labels, every image."""
    folder, files = open_folder(path)
    faces = read_labels(folder, files, lambda _: None)
    unread = {each.file for each in folder.findings.sorted() if each.kind == "other_file"}
    labels = [
        file for file in filter(may_hold_annotations, files) if folder.name(file) not in unread
    ]
    is_annotated = faces or folder.findings.skipped_faces
    named = {face.image for face in locate_images(folder, faces)} if is_annotated else files
    # A stranger's labels may name any file on this machine.
    pictures = [
        file
        for file in named
        if is_image(file) or (faces and file.suffix.lower() in VIDEO_SUFFIXES)
    ]
    boxes = folder.box_tables([*labels, *pictures]) if faces else []
    return sorted({*labels, *pictures, *boxes, *folder.licences()})
