"""A file for each format. A reader reports a faulty shape and goes on to the next."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from scralign._labels.annotation import Annotation, Labels
from scralign._labels.documents import root_tag
from scralign._labels.folder import BOX_FILE, Folder
from scralign._labels.formats import (
    celeba,
    coco,
    cvat,
    deeplabcut,
    imagej,
    imglab,
    label_studio,
    labelme,
    pts,
    table,
    tps,
    wflw,
    yolo,
)
from scralign._labels.limits import MAX_TABLE_BYTES, MAX_TEXT_BYTES
from scralign._labels.problems import FaultError
from scralign._labels.source import Source


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Annotation]]
    write: Callable[[Labels], Iterator[str]] | None = None
    holds: str = ""
    """What the writer keeps besides the points, as keys of `files.FEATURES`."""


def _always(_: Source) -> bool:
    return True


_TABLES = (".csv", ".tsv", ".txt")
# A file is read by the first that recognises it.
FORMATS = {
    "pts": Format((".pts",), _always, pts.read, pts.write, "depths"),
    "tps": Format((".tps",), _always, tps.read, tps.write, "depths identity tps"),
    "imglab": Format((".xml",), imglab.recognises, imglab.read, imglab.write, "names box"),
    "cvat": Format((".xml",), cvat.recognises, cvat.read, cvat.write, "names hidden"),
    "labelme": Format(
        (".json",), labelme.recognises, labelme.read, labelme.write, "names box hidden"
    ),
    "label-studio": Format(
        (".json",), label_studio.recognises, label_studio.read, label_studio.write, "names box"
    ),
    "coco": Format((".json",), coco.recognises, coco.read, coco.write, "names box hidden"),
    "deeplabcut": Format(
        _TABLES, deeplabcut.recognises, deeplabcut.read, deeplabcut.write, "names identity"
    ),
    "celeba": Format((".txt",), celeba.recognises, celeba.read),
    "wflw": Format((".txt",), wflw.recognises, wflw.read, wflw.write, "box"),
    "yolo": Format((".txt",), yolo.recognises, yolo.read, yolo.write, "names box hidden part"),
    "imagej": Format(_TABLES, imagej.recognises, imagej.read),
    "csv": Format(_TABLES, _always, table.read, table.write, "names box hidden depths part group"),
}
SUFFIXES = tuple(sorted({suffix for each in FORMATS.values() for suffix in each.suffixes}))
# Where people keep labels that cannot be read, and what to do.
UNREADABLE = {
    ".h5": "is HDF5, which is not read; use the CSV that DeepLabCut or SLEAP exports",
    ".slp": "is a SLEAP project, which is not read; export its analysis as CSV",
    ".roi": "is an ImageJ selection, which is not read; measure it, and save the results as CSV",
    **dict.fromkeys((".xls", ".xlsx", ".ods"), "is a workbook, which is not read; save it as CSV"),
    **dict.fromkeys((".mat", ".npy", ".npz"), "holds arrays, which are not read; save them as CSV"),
}
_PROSE = re.compile(r"(readme|licen[cs]e)(\..*)?\.txt")


def may_hold_annotations(file: Path) -> bool:
    name, suffix = file.name.lower(), file.suffix.lower()
    is_other = name in (BOX_FILE, *celeba.OTHER_LISTS) or _PROSE.fullmatch(name)
    return (suffix in SUFFIXES or suffix in UNREADABLE) and not is_other


def read_annotations(folder: Folder, file: Path) -> Iterator[Annotation]:
    suffix, findings = file.suffix.lower(), folder.findings
    if suffix in UNREADABLE:
        findings.add("note", "other_file", folder.place(file), UNREADABLE[suffix])
        return
    with findings.catching(faces=int(suffix == ".pts")):
        source = Source(folder, file, MAX_TABLE_BYTES if suffix in _TABLES else MAX_TEXT_BYTES)
        if not source.head.strip():
            if suffix != ".txt":  # YOLO's mark for an image with nothing in it
                raise FaultError(source.place, "is empty, and so holds no points")
            folder.used.discard(file)
            return
        candidates = (each for each in FORMATS.values() if suffix in each.suffixes)
        if not (format := next((each for each in candidates if each.recognises(source)), None)):
            source.pass_over(_unknown(source))
            return
        problems, face = len(findings), None
        for face in format.read(source):
            yield face
        if face is None and len(findings) == problems:
            source.pass_over("holds no labelled shape")


def _unknown(source: Source) -> str:
    if source.file.suffix.lower() == ".json":
        return "is not COCO keypoints, labelme or Label Studio JSON, so it is not read"
    if not (root := root_tag(source)):
        return "is not XML, so it is not read"
    return f"is not read: its root is <{root[:40]}>, not imglab's <dataset> or CVAT's <annotations>"
