"""From a path to its annotations, and to the files that they need. No image is opened."""

import os
from collections.abc import Callable
from pathlib import Path

from scralign._errors import InputError
from scralign._labels.annotation import Annotation
from scralign._labels.folder import Folder, Surroundings
from scralign._labels.formats import SUFFIXES, UNREADABLE, may_hold_annotations, read_annotations
from scralign._labels.formats.yolo import CONFIG_SUFFIXES
from scralign._labels.limits import MAX_POINTS_IN_ALL, MAX_SAMPLES
from scralign._labels.locating import locate_images
from scralign._labels.marks import with_all_points
from scralign._labels.problems import Findings
from scralign._media.folders import VIDEO_SUFFIXES, is_image

OnProgress = Callable[[float], None]
FILE_SUFFIXES = (*SUFFIXES, *CONFIG_SUFFIXES)


def open_folder(path: Path) -> tuple[Folder, list[Path]]:
    """For a folder or one annotation file: where to look, and the files to read."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    path = Path(os.path.abspath(path))  # noqa: PTH100 (keeps links)
    if path.is_dir():
        folder = Folder(path, Findings())
        return folder, folder.files
    if (suffix := path.suffix.lower()) in CONFIG_SUFFIXES:
        folder = Folder(path.parent, Findings())
        texts = [file for file in folder.files if file.suffix.lower() == ".txt"]
        return folder, [file for file in texts if "labels" in folder.name(file).lower().split("/")]
    if suffix not in SUFFIXES:
        kinds = f"a folder, a .zip or an annotation file ({', '.join(FILE_SUFFIXES)})"
        raise InputError(f"{path.name}: {UNREADABLE.get(suffix, f'a data set is {kinds}')}")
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
                    f"the data set holds over the limit of {MAX_SAMPLES:,} shapes "
                    f"or {MAX_POINTS_IN_ALL:,} points"
                )
            on_progress(done / len(files))
    for format in {face.format for face in faces if face.omits_missing}:
        own = [face for face in faces if face.format == format]
        left_out = set(own).difference(with_all_points(own, folder.findings))
        faces = [face for face in faces if face not in left_out]
    return faces


def used_files(path: Path) -> list[Path]:
    """The labels, boxes, licence, images and videos. Where there are no labels, every image."""
    folder, files = open_folder(path)
    faces = read_labels(folder, files, lambda _: None)
    is_annotated = bool(faces or folder.findings.skipped_faces)
    labels = set(folder.used)
    locate_images(folder, faces)
    # A stranger's labels may name any file on this machine.
    named = folder.used - labels if is_annotated else filter(is_image, files)
    pictures = [file for file in named if is_image(file) or file.suffix.lower() in VIDEO_SUFFIXES]
    boxes = folder.box_tables([*labels, *pictures]) if faces else []
    return sorted({*labels, *pictures, *boxes, *folder.licences()})
