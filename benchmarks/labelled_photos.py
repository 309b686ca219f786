"""Data sets of any size and in any format, made from a few drawn faces."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from scralign._labels import FormatName
from scralign._labels.annotation import Shape, bounds_of
from scralign._labels.files import FILE_FOR_EACH_IMAGE, blank_labels, open_writer
from scralign._labels.formats import FORMATS
from scralign_service.learning.data import read_dataset

Photos = dict[Path, Shape]

WRITTEN_FORMATS: tuple[str, ...] = get_args(FormatName)
_LARGE_SIZE, _POINTS = (4000, 3000), 68


def write_photos(drawn: Path, folder: Path, count: int, *, is_large: bool = False) -> Photos:
    """`drawn` holds the faces to repeat. The photos go where every format can find them."""
    samples, rng = read_dataset(drawn).samples, np.random.default_rng(0)
    scale = _LARGE_SIZE[1] / samples[0].size[1] if is_large else 1
    (images := folder / "images/train").mkdir(parents=True)
    if is_large:
        pixels = cv2.resize(samples[0].read_image(), _LARGE_SIZE) // 2
        cv2.imwrite(str(folder / ".jpg"), pixels + rng.integers(0, 12, pixels.shape, np.uint8))
    photos = {}
    for number in range(count):
        sample, image = samples[number % len(samples)], images / f"photo_{number}.jpg"
        if is_large:
            image.hardlink_to(folder / ".jpg")
        else:  # bytes after a JPEG's end make each file differ
            image.write_bytes(sample.image.read_bytes() + str(number).encode())
        points = sample.points * scale
        hidden = points[:, 0] > points[:, 0].mean() + 20
        photos[image] = Shape(points=points, box=bounds_of(points), hidden=hidden)
    return photos


def output_for(folder: Path, format: str) -> Path:
    name = "" if format in FILE_FOR_EACH_IMAGE else f"labels{FORMATS[format].suffixes[0]}"
    return folder / name


def write_labels(photos: Photos, folder: Path, format: str) -> None:
    if format not in WRITTEN_FORMATS:
        lines = {"celeba": _celeba_lines, "imagej": _imagej_lines}[format](photos)
        output_for(folder, format).write_text("\n".join(lines))
        return
    named = {image: image.relative_to(folder) for image in photos}
    blank = blank_labels(None, _POINTS, "face")
    writer = open_writer(named, output_for(folder, format), format, blank, force=False)
    for image, shape in photos.items():
        writer.add_shapes(image, [shape], "", "")
    writer.finish()


def _celeba_lines(photos: Photos) -> Iterator[str]:
    yield " ".join(f"p{point}_{axis}" for point in range(_POINTS) for axis in "xy")
    for image, shape in photos.items():
        yield " ".join([image.name, *(f"{value:.0f}" for value in shape.points.flat)])


def _imagej_lines(photos: Photos) -> Iterator[str]:
    yield "Label,X,Y"
    for image, shape in photos.items():
        yield from (f"{image.name},{x:.3f},{y:.3f}" for x, y in shape.points.tolist())
