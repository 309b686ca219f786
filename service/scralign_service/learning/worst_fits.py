"""A contact sheet of the faces that a model fits worst."""

from collections.abc import Callable

import numpy as np

from scralign._media.drawing import AMBER, GREEN, draw_points
from scralign_service.learning.arrays import Bytes, as_points
from scralign_service.learning.data.sheet import TILES, assemble, caption, cut_tile
from scralign_service.learning.evaluation import Evaluation

_SIDE = 256


def draw_worst_fits(evaluation: Evaluation, on_progress: Callable[[float], None]) -> bytes:
    """A JPEG: the fit in green, the labels in amber, each captioned with its error and image."""
    worst, tiles = np.argsort(-evaluation.errors)[:TILES].tolist(), {}
    # In the data's order, since going back in a video decodes it from its start.
    for index in sorted(worst):
        tiles[index] = _tile(evaluation, index)
        on_progress(len(tiles) / len(worst))
    return assemble([tiles[index] for index in worst])


def _tile(evaluation: Evaluation, index: int) -> Bytes:
    faces = evaluation.faces
    sample, points = faces.samples[index], as_points(faces.shapes[index])
    tile, scale, shift = cut_tile(sample.read_image(), points, _SIDE)
    draw_points(tile, points[faces.labelled[index]] * scale + shift, AMBER)
    draw_points(tile, evaluation.predicted[index] * scale + shift, GREEN)
    caption(tile, f"{evaluation.errors[index]:.1f}%  {sample.picture_name[-28:]}")
    return tile
