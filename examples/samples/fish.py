"""Drawn fish with six labelled points, as an object that is no face."""

import csv
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from numpy.typing import NDArray

from examples.samples.portrait import Image

NAMES = ("snout", "eye", "back_fin", "tail_top", "tail_bottom", "belly_fin")
_HEIGHT, _WIDTH = 240, 320
_SUBPIXEL_BITS = 4
Places = NDArray[np.complex128]


def write_fish(folder: Path, count: int, seed: int, *, labelled: bool) -> None:
    folder.mkdir(parents=True)
    rng = np.random.default_rng(seed)
    rows = [["image", *(f"{name}_{axis}" for name in NAMES for axis in "xy")]]
    for number in range(count):
        image, points = _draw_fish(rng)
        name = f"fish-{number:02}.jpg"
        cv2.imwrite(str(folder / name), image)
        rows.append([name, *(f"{value:.1f}" for value in points.view(float))])
    if labelled:
        with (folder / "labels.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def _draw_fish(rng: np.random.Generator) -> tuple[Image, Places]:
    """Places are complex numbers. Before it is placed, the fish runs from -1 to 1."""
    vary = rng.uniform
    left, top = rng.integers(0, 190, 2)
    gravel = skimage.data.gravel()[top : top + _HEIGHT, left : left + _WIDTH]
    image = np.asarray(gravel[..., None] * 0.3 + vary((130, 120, 80), (170, 150, 110)), np.uint8)
    bend, turn = vary(-0.1, 0.1), vary(80, 115) * np.exp(1j * vary(-0.3, 0.3))
    centre = complex(_WIDTH / 2 + vary(-25, 25), _HEIGHT / 2 + vary(-25, 25))

    def placed(places: Places) -> Places:
        return np.asarray(centre + turn * (places + 1j * bend * places.real**2))

    def fill(places: Places, colour: NDArray[np.float64]) -> None:
        outline = np.rint(placed(places).view(float).reshape(-1, 2) * 2**_SUBPIXEL_BITS)
        polygons = [outline.astype(np.int32)]
        cv2.fillPoly(image, polygons, colour.tolist(), cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.polylines(image, polygons, True, (30, 30, 40), 1, cv2.LINE_AA, _SUBPIXEL_BITS)

    depth, colour = vary(0.26, 0.38), vary((30, 90, 190), (90, 180, 255))
    eye = complex(vary(-0.74, -0.66), -0.06)
    back = complex(vary(-0.05, 0.2), -depth - vary(0.15, 0.28))
    belly = complex(vary(-0.1, 0.15), depth + vary(0.12, 0.2))
    tail_top, tail_bottom = (complex(vary(0.9, 1.1), side * vary(0.25, 0.4)) for side in (-1, 1))
    for fin in ([-0.5, back, 0.2], [-0.4, belly, 0.05], [0.5, tail_top, 0.85, tail_bottom]):
        fill(np.array(fin), 0.7 * colour)
    along = np.linspace(0, 1, 30)
    side = 1.65 * along - 1 + 1j * depth * np.sin(np.pi * along**0.8 * 0.95)
    fill(np.r_[side, side[::-1].conj()], colour)
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 16))
    fill(eye + 0.06 * circle, np.full(3, 240.0))
    fill(eye + 0.03 * circle, np.full(3, 20.0))
    return image, placed(np.array([-1, eye, back, tail_top, tail_bottom, belly]))
