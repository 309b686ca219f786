"""MediaPipe's attention mesh, averaged over several views of each face."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from google.protobuf import text_format  # type: ignore[import-untyped, unused-ignore]
from mediapipe.framework.calculator_pb2 import CalculatorGraphConfig
from mediapipe.framework.formats.rect_pb2 import NormalizedRect
from mediapipe.python.solution_base import SolutionBase
from mediapipe.python.solutions.face_detection import FaceDetection
from scipy.optimize import linear_sum_assignment

from models.recipe.head import EYE_CORNERS
from scralign_service.learning.arrays import Bytes, Floats, Indices

VERTEX_COUNT = 468
_SIDE, _CROP_OVER_MESH = 192, 1.5
_FAINTEST_FACE = 0.25
# Each view's turn and zoom, and whether it is mirrored.
_VIEWS = [(0.93 * np.exp(0.06j), False), (0.93 * np.exp(-0.06j), True)]
_VIEWS += [(1.04 * np.exp(-0.06j), False), (1.04 * np.exp(0.06j), True)]
_GRAPH = """
input_stream: "image" input_stream: "roi" input_side_packet: "attention" output_stream: "mesh"
node {
  calculator: "FaceLandmarkCpu" input_stream: "IMAGE:image" input_stream: "ROI:roi"
  input_side_packet: "WITH_ATTENTION:attention" output_stream: "LANDMARKS:mesh"
}
"""


class Label(NamedTuple):
    mesh: Floats
    """(468, 3) in the photo's pixels; z points away from the camera."""
    spread: float
    """The views' mean distance from their average, in percent of the mesh's size."""


@cache
def _graph() -> Any:
    config = text_format.Parse(_GRAPH, CalculatorGraphConfig())
    return SolutionBase(graph_config=config, side_inputs={"attention": True}, outputs=["mesh"])


@cache
def _detector() -> Any:
    return FaceDetection(min_detection_confidence=_FAINTEST_FACE, model_selection=1)


def possible_faces(image: Bytes) -> Floats:
    """(N, 4) boxes around anything in an RGB photo that may be a face."""
    found = _detector().process(image).detections or []
    boxes = (each.location_data.relative_bounding_box for each in found)
    corners = [(b.xmin, b.ymin, b.xmin + b.width, b.ymin + b.height) for b in boxes]
    return np.asarray(np.reshape(corners, (-1, 4)) * np.tile(image.shape[1::-1], 2))


def _look(image: Bytes, centre: complex, side: complex, *, mirrored: bool = False) -> Floats | None:
    """`side` is the crop's top edge as a vector. A mirrored view's vertices keep their places."""
    step = side / _SIDE
    across, down = -step if mirrored else step, 1j * step
    origin = centre - (across + down) * (_SIDE - 1) / 2
    matrix = np.array(
        [[across.real, down.real, origin.real], [across.imag, down.imag, origin.imag]]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(image, matrix, (_SIDE, _SIDE), None, flags, cv2.BORDER_REPLICATE)
    whole = NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
    found = _graph().process({"image": crop, "roi": whole}).mesh
    if found is None:
        return None
    mesh = np.array([(each.x, each.y, each.z) for each in found.landmark])[:VERTEX_COUNT] * _SIDE
    points = (mesh[:, :2] - 0.5) @ matrix[:, :2].T + matrix[:, 2]
    return np.column_stack([points, mesh[:, 2] * abs(step)])


def _crop_around(mesh: Floats) -> tuple[complex, complex]:
    points = mesh[:, 0] + 1j * mesh[:, 1]
    turn = np.exp(1j * np.angle(points[EYE_CORNERS[1]] - points[EYE_CORNERS[0]]))
    level = points / turn
    low = complex(level.real.min(), level.imag.min())
    high = complex(level.real.max(), level.imag.max())
    return turn * (low + high) / 2, turn * _CROP_OVER_MESH * max(
        (high - low).real, (high - low).imag
    )


def follow(image: Bytes, centre: complex, side: float) -> Floats | None:
    """One plain answer for an RGB photo, once the crop has settled on the face."""
    mesh = _look(image, centre, _CROP_OVER_MESH * side)
    return None if mesh is None else _look(image, *_crop_around(mesh))


def mirror_order(faces: list[tuple[Bytes, complex, float]]) -> Indices:
    """For each vertex, the one that lies there in a mirror, from a few frontal faces."""
    gaps = np.zeros((VERTEX_COUNT, VERTEX_COUNT))
    for image, centre, side in faces:
        if (mesh := follow(image, centre, side)) is None:
            continue
        if (other := _look(image, *_crop_around(mesh), mirrored=True)) is not None:
            gaps += np.linalg.norm(mesh[:, None] - other, axis=-1) ** 2
    return np.asarray(linear_sum_assignment(gaps)[1])


def label(image: Bytes, centre: complex, side: float, order: Indices) -> Label | None:
    """None if any view sees no face."""
    if (first := follow(image, centre, side)) is None:
        return None
    middle, edge = _crop_around(first)
    views = []
    for change, mirrored in _VIEWS:
        if (view := _look(image, middle, edge * change, mirrored=mirrored)) is None:
            return None
        views.append(view[order] if mirrored else view)
    mesh = np.mean(views, 0)
    spread = np.linalg.norm((views - mesh)[..., :2], axis=-1).mean()
    return Label(mesh.astype(np.float32), 100 * spread * _CROP_OVER_MESH / abs(edge))
