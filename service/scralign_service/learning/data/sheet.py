"""Contact sheets: faces side by side, each with a caption."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scralign import InputError
from scralign._labels.annotation import Points, bounds_of, span_of
from scralign._media.drawing import AMBER, GREEN, draw_points
from scralign._media.images import write_image
from scralign_service.learning.data.dataset import Dataset, Sample

Pixels = NDArray[np.uint8]

SHEET_NAME = "contact-sheet.jpg"
COLUMNS, TILES = 4, 12
_SIDE = 480
_MARK = b"scralign contact sheet"  # after the image's end, where decoders do not look
_FONT, _WHITE = cv2.FONT_HERSHEY_SIMPLEX, (255, 255, 255)
_MAX_SUSPECTS = 8


def draw_contact_sheet(dataset: Dataset) -> bytes:
    """A JPEG: shapes that need a look in amber, then faces from all over the data set in green."""
    suspects = [sample for sample in dataset.samples if sample.oddity][:_MAX_SUSPECTS]
    others = [sample for sample in dataset.samples if not sample.oddity]
    count = min(TILES - len(suspects), len(others))
    chosen = suspects + [others[step * len(others) // count] for step in range(count)]
    return assemble(list(map(_numbered_tile, chosen)))


def save_sheet(jpeg: bytes, path: Path) -> Path:
    """In the format that the extension names. It replaces an earlier sheet, but never a photo."""
    try:
        if path.exists() and path.stat().st_size and not path.read_bytes().endswith(_MARK):
            raise InputError(f"{path}: exists and is not a contact sheet; choose another --sheet")
        write_image(path, decode_sheet(jpeg))
        with path.open("ab") as file:
            file.write(_MARK)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    return path


def decode_sheet(jpeg: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)


def cut_tile(image: Pixels, around: Points, side: int) -> tuple[Pixels, float, Points]:
    """A square about the points, with the scale and the shift that take a point into it."""
    scale = side / (1.3 * span_of(around))
    shift = (side / 2 - scale * np.reshape(bounds_of(around), (2, 2)).mean(0)).astype(np.float32)
    matrix = np.column_stack([scale * np.eye(2), shift])
    return np.asarray(cv2.warpAffine(image, matrix, (side, side)), np.uint8), scale, shift


def caption(tile: Pixels, text: str, colour: tuple[int, int, int] = _WHITE) -> None:
    tile[-18:] //= 4
    cv2.putText(tile, text, (4, len(tile) - 5), _FONT, 0.4, colour, 1, cv2.LINE_AA)


def assemble(tiles: Sequence[Pixels]) -> bytes:
    columns = min(COLUMNS, len(tiles))
    padded = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % columns)]
    rows = [np.hstack(padded[first : first + columns]) for first in range(0, len(padded), columns)]
    return cv2.imencode(".jpg", np.vstack(rows))[1].tobytes()


def _numbered_tile(sample: Sample) -> Pixels:
    kind = sample.oddity
    # In grey, a large photo takes a third of the memory.
    grey, scale, shift = cut_tile(sample.read_image(grey=True), sample.points, _SIDE)
    tile = np.dstack([grey] * 3)
    tile -= tile // 3  # so that the numbers stand out on any photo
    points = sample.points * scale + shift
    colour = AMBER if kind else GREEN
    draw_points(tile, points, colour)
    for number, (x, y) in enumerate(points.tolist()):
        if not np.isnan(x):
            corner = round(x) + 4, round(y) - 3
            cv2.putText(tile, str(number), corner, _FONT, 0.36, _WHITE, 1, cv2.LINE_AA)
    caption(tile, f"{kind}: {sample.source[-50:]}" if kind else sample.source[-60:], colour)
    return tile
