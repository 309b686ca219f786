"""From a path to a data set: picks each file's reader, then checks what all formats share."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from scralign._folders import IMAGE_SUFFIXES, is_image
from scralign_service.learning.data.boxes import read_boxes
from scralign_service.learning.data.dataset import Annotation, Dataset, NoAnnotationsError, Sample
from scralign_service.learning.data.folder import Folder
from scralign_service.learning.data.limits import MAX_LICENCE_BYTES, MAX_SAMPLES
from scralign_service.learning.data.photos import photo_keys
from scralign_service.learning.data.pts import read_pts
from scralign_service.learning.data.tps import read_tps
from scralign_service.learning.errors import DataError

_READERS: dict[str, Callable[[Folder, Path], Iterator[Annotation]]] = {
    ".pts": read_pts,
    ".tps": read_tps,
}
_LICENCE_FILES = [stem + end for stem in ("LICENSE", "LICENCE") for end in ("", ".txt", ".md")]


def read_dataset(path: Path) -> Dataset:
    """Read a folder of annotated images, or one .tps file. No pixels are kept."""
    if path.is_dir():
        folder = Folder(path)
        files = folder.files()
    elif not path.exists():
        raise DataError(f"{path}: there is no such file or folder")
    elif path.suffix.lower() == ".tps":
        folder, files = Folder(path.parent), [path]
    else:
        raise DataError(f"{path.name}: a data set is a folder or a .tps file")

    annotations = _read_annotations(folder, files)
    point_count = _shared_point_count(annotations)
    boxes = read_boxes(folder, annotations)
    photos = photo_keys(folder, {annotation.image for annotation in annotations})
    return Dataset(
        samples=tuple(
            Sample(each.image, each.points, boxes.get(each), photos[each.image], each.source)
            for each in annotations
        ),
        point_count=point_count,
        licence=_read_licence(folder),
        unannotated=tuple(file for file in files if is_image(file) and file not in photos),
    )


def list_images(path: Path) -> list[Path]:
    """The images in a folder at any depth, sorted. There is at least one."""
    if not path.is_dir():
        raise DataError(f"{path}: there is no such folder")
    images = [file for file in Folder(path).files() if is_image(file)]
    if not images:
        raise DataError(f"the folder holds no image ({', '.join(IMAGE_SUFFIXES)})")
    return images


def _read_annotations(folder: Folder, files: list[Path]) -> list[Annotation]:
    annotations = []
    for file in files:
        if reader := _READERS.get(file.suffix.lower()):
            for annotation in reader(folder, file):
                annotations.append(annotation)
                if len(annotations) > MAX_SAMPLES:
                    raise DataError(f"the data set holds over the limit of {MAX_SAMPLES:,} shapes")
    if not annotations:
        raise NoAnnotationsError(
            f"found no {' or '.join(_READERS)} file among the data set's {len(files)} files, "
            f"of which {sum(map(is_image, files))} are images"
        )
    return annotations


def _shared_point_count(annotations: list[Annotation]) -> int:
    [(usual, _)] = Counter(len(each.points) for each in annotations).most_common(1)
    example = next(each for each in annotations if len(each.points) == usual)
    if odd := [each for each in annotations if len(each.points) != usual]:
        raise DataError(
            f"{odd[0].source}: has {len(odd[0].points)} points, but {example.source} has {usual}; "
            f"all shapes need the same points ({len(odd)} of {len(annotations)} differ)"
        )
    return usual


def _read_licence(folder: Folder) -> str | None:
    files = [file for file in folder.entries(folder.root, *_LICENCE_FILES) if not file.is_dir()]
    return "\n\n".join(folder.read_text(file, MAX_LICENCE_BYTES).strip() for file in files) or None
