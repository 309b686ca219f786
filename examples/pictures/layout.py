"""Captions, rows and small files."""

import io
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from matplotlib.figure import Figure
from PIL import ImageDraw, ImageFont, ImageOps

from examples.samples.portrait import Image

_CAPTION_HEIGHT, _GAP = 26, 8


def resized(image: Image, height: int) -> Image:
    zoom = height / len(image)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=method), np.uint8)


def captioned(image: Image, text: str) -> PIL.Image.Image:
    """A BGR image over a line of text."""
    height, width = image.shape[:2]
    tile = PIL.Image.new("RGB", (width, height + _CAPTION_HEIGHT), "white")
    tile.paste(PIL.Image.fromarray(image[..., ::-1]))
    middle = (width / 2, height + _CAPTION_HEIGHT / 2)
    ImageDraw.Draw(tile).text(middle, text, "black", ImageFont.load_default(15), anchor="mm")
    return tile


def save_tiles(path: Path, *rows: Iterable[PIL.Image.Image]) -> None:
    border = (_GAP // 2, 0)
    framed = [[np.array(ImageOps.expand(tile, border, "white")) for tile in row] for row in rows]
    strips = [np.hstack(row) for row in framed]
    PIL.Image.fromarray(np.vstack(strips)).save(path, quality=82, subsampling=0, optimize=True)


def save_with_palette(path: Path, png: bytes) -> None:
    """A third of the size, for pictures of flat colours."""
    image = PIL.Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(256, PIL.Image.Quantize.MEDIANCUT).save(path, optimize=True)


def save_figure(path: Path, figure: Figure) -> None:
    figure.savefig(png := io.BytesIO(), dpi=100, bbox_inches="tight")
    save_with_palette(path, png.getvalue())
