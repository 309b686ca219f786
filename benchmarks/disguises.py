"""Things drawn over test faces. The bundled model's recipe draws none of them, though its scarves
were added because a model without them missed most faces under a bandana.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.cases import Case, Image, Points


def _covered(case: Case, outline: Points, look: NDArray[np.floating] | Image) -> Case:
    inside = np.zeros(case.image.shape[:2], np.uint8)
    cv2.fillPoly(inside, [np.rint(outline).astype(np.int32)], 255, cv2.LINE_AA)
    image = case.image.copy()
    # Transposed, so that one share serves grey and colour.
    image.T[...] = image.T + inside.T / 255 * (look.T - image.T.astype(float))
    return replace(case, image=image)


def with_bandana(case: Case, rng: np.random.Generator) -> Case:
    """A spotted triangle from ear to ear, that hangs well below the chin."""
    points = case.points
    down = points[8] - points[27]
    outline = np.array(
        [points[1], points[29], points[15], points[13], points[8] + 0.45 * down, points[3]]
    )
    y, x = np.indices(case.image.shape[:2]) / (rng.uniform(0.02, 0.05) * np.linalg.norm(down))
    spots = np.sin(x) * np.sin(y) > 0.6
    return _covered(case, outline, np.where(spots, rng.uniform(0, 255), rng.uniform(20, 235)))


def with_respirator(case: Case, rng: np.random.Generator) -> Case:
    """A shaded round cup with a dark valve, narrower than the face."""
    top, chin = case.points[[28, 8]]
    centre, radius = (top + chin) / 2, np.linalg.norm(chin - top) / 2
    turns = np.linspace(0, 2 * np.pi, 40)
    outline = centre + radius * np.column_stack([np.cos(turns), np.sin(turns)])
    places = np.moveaxis(np.indices(case.image.shape[:2])[::-1], 0, -1)
    valve = centre + radius * rng.uniform(-0.3, 0.3, 2)
    cup = rng.uniform(130, 250) * (1 - 0.35 * (((places - centre) / radius) ** 2).sum(-1))
    look = np.where(np.linalg.norm(places - valve, axis=-1) < 0.25 * radius, 50, cup.clip(0))
    return _covered(case, outline, look)


def with_visor(case: Case, rng: np.random.Generator) -> Case:
    """Sunglasses in one straight piece with no frame, darker toward the top."""
    right, left = case.points[[36, 45]]
    across = left - right
    down = np.array([-across[1], across[0]])
    shape = [
        (-0.2, -0.17),
        (1.2, -0.17),
        (1.12, 0.22),
        (0.62, 0.24),
        (0.5, 0.08),
        (0.38, 0.24),
        (-0.12, 0.22),
    ]
    heights = (np.indices(case.image.shape[:2]).T - right[::-1]) @ down[::-1] / (down @ down)
    look = rng.uniform(15, 70) + rng.uniform(0, 150) * np.clip(heights.T, -0.1, 0.3)
    return _covered(case, right + np.array(shape) @ [across, down], look)


def behind_a_card(
    case: Case, photo: Image, rng: np.random.Generator
) -> tuple[Case, NDArray[np.bool_]]:
    """A rectangle of another photo at any angle, and which points it hides."""
    centre = case.points[rng.integers(len(case.points))].tolist()
    sides = (case.size.mean() * rng.uniform(0.25, 0.6, 2)).tolist()
    outline = np.asarray(cv2.boxPoints((centre, sides, rng.uniform(0, 90))), np.float32)
    hidden = [cv2.pointPolygonTest(outline, point, False) > 0 for point in case.points.tolist()]
    look = np.asarray(cv2.resize(photo, case.image.shape[1::-1]), np.uint8)
    return _covered(case, outline, look), np.array(hidden)
