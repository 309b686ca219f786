"""Time each label format's writer and reader, and `dataset check` and `convert` on many photos.

A reader's peer is the standard library's parser alone, which checks nothing and makes no shapes.
The commands' peer is Pillow decoding the same photos.
"""

import csv
import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.labelled_photos import WRITTEN_FORMATS, output_for, write_labels, write_photos
from benchmarks.media import DECODE_PHOTOS, SCRALIGN, cpu_seconds
from benchmarks.options import make_parser
from benchmarks.report import Cell, print_table
from benchmarks.timing import Call
from scralign._labels.formats import FORMATS, may_hold_annotations
from scralign._labels.reading import open_folder, read_labels
from scralign_service.learning.data import write_synthetic_faces

_FEW = 10


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--formats", nargs="*", choices=FORMATS, default=FORMATS)
    parser.add_argument("--faces", type=int, default=1000, help="for each format")
    parser.add_argument("--photos", type=int, default=50_000, help="for the commands, or 0")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_synthetic_faces(drawn := Path(scratch, "drawn"), 100, seed=0)
        print_table(
            f"CPU us for a face of 68 points, among {_FEW} and among {options.faces:,}",
            ("format", "write, few", "many", "read, few", "many", "parser alone", "ratio"),
            [_measure_format(drawn, format, options.faces) for format in options.formats],
        )
        if options.photos:
            print_table(
                "CPU seconds from start to exit, on 160x160 JPEGs labelled in COCO's format",
                ("photos", "dataset check", "dataset convert", "decoding alone", "check's ratio"),
                [_measure_commands(drawn, count) for count in (_FEW, options.photos)],
            )


def _cpu_us(call: Call) -> float:
    began = time.process_time()
    call()
    return (time.process_time() - began) * 1e6


def _measure_format(drawn: Path, format: str, most: int) -> list[Cell]:
    writing, reading = [], []
    for count in (_FEW, most):
        with tempfile.TemporaryDirectory(dir=drawn.parent) as name:
            photos = write_photos(drawn, folder := Path(name), count)
            writing.append(_cpu_us(partial(write_labels, photos, folder, format)) / count)
            reading.append(_cpu_us(partial(_read, folder, count)) / count)
            files = list(filter(may_hold_annotations, open_folder(folder)[1]))
            parsing = _cpu_us(partial(_parse, files)) / count
    written = writing if format in WRITTEN_FORMATS else [None, None]
    return [format, *written, *reading, parsing, reading[-1] / parsing]


def _read(folder: Path, count: int) -> None:
    if (faces := len(read_labels(*open_folder(folder), lambda _: None))) != count:
        raise RuntimeError(f"read {faces} of {count} faces")


def _parse(files: list[Path]) -> None:
    def numbers(text: str) -> list[list[float]]:
        rows = csv.reader(text.replace(" ", ",").splitlines())
        return [[float(cell) for cell in row if cell[:1].isdigit()] for row in rows]

    parsers: dict[str, Callable[[str], object]] = {".json": json.loads, ".xml": ElementTree.XML}
    for file in files:
        parsers.get(file.suffix, numbers)(file.read_text())


def _measure_commands(drawn: Path, count: int) -> list[Cell]:
    folder = drawn.with_name(str(count))
    write_labels(write_photos(drawn, folder, count), folder, "coco")
    checking = cpu_seconds([SCRALIGN, "dataset", "check", folder, "--json"])
    converting = cpu_seconds(
        [SCRALIGN, "dataset", "convert", folder, "--output", output_for(folder, "csv")]
    )
    decoding = cpu_seconds([sys.executable, "-c", DECODE_PHOTOS, folder / "images/train"])
    return [f"{count:,}", checking, converting, decoding, checking / decoding]


if __name__ == "__main__":
    main()
