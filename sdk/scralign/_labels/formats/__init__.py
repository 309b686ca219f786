"""A reader for each annotation format. It reports a faulty face and goes on to the next."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from scralign._labels.annotation import Annotation
from scralign._labels.folder import BOX_FILE, Folder
from scralign._labels.formats.coco import read_coco
from scralign._labels.formats.imglab import read_imglab
from scralign._labels.formats.pts import read_pts
from scralign._labels.formats.table import read_table
from scralign._labels.formats.tps import read_tps
from scralign._labels.formats.wflw import is_wflw, read_wflw
from scralign._labels.problems import FaultError


def _read_txt(folder: Folder, file: Path, text: str) -> Iterator[Annotation]:
    return (read_wflw if is_wflw(text) else read_table)(folder, file, text)


READERS: dict[str, Callable[[Folder, Path, str], Iterator[Annotation]]] = {
    ".pts": read_pts,
    ".xml": read_imglab,
    ".json": read_coco,
    ".txt": _read_txt,
    ".tps": read_tps,
    ".csv": read_table,
    ".tsv": read_table,
}


def may_hold_annotations(file: Path) -> bool:
    is_prose = re.match(r"(readme|licen[cs]e)(\.|$)", file.stem, re.IGNORECASE)
    suffix = file.suffix.lower()
    return (
        suffix in READERS and file.name.lower() != BOX_FILE and not (is_prose and suffix == ".txt")
    )


def read_annotations(folder: Folder, file: Path) -> Iterator[Annotation]:
    suffix = file.suffix.lower()
    with folder.findings.catching(faces=int(suffix == ".pts")):
        text = folder.read_text(file)
        if text.strip():
            yield from READERS[suffix](folder, file, text)
        elif suffix != ".txt":
            raise FaultError(folder.place(file), "is empty, and so holds no points")
