"""MediaPipe's attention mesh with its detector, as 68 points by the recipe's blends of vertices."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from mediapipe.framework.formats.rect_pb2 import NormalizedRect
from mediapipe.python.solutions.face_mesh import FaceMesh

from benchmarks.cases import Case, Image, Points
from benchmarks.poses import match
from benchmarks.timing import Call
from models.recipe import teacher
from models.recipe.head import Head
from models.recipe.points import vertex_blends


class MediaPipeMesh:
    def __init__(
        self, portraits: Sequence[Image], *, is_video: bool = False, has_attention: bool = True
    ) -> None:
        """`portraits` tell which vertices are each other's mirror images, and how they lie."""
        self._solution = FaceMesh(
            not is_video, 1 if is_video else 4, refine_landmarks=has_attention
        )
        pairs = [(image, mesh) for image in portraits for mesh in self._meshes(image)[:1]]
        order = teacher.mirror_order(
            [
                (_rgb(image), complex(*mesh.mean(0)[:2]), float(np.ptp(mesh[:, 1])))
                for image, mesh in pairs
            ]
        )
        self._blends = vertex_blends(Head.average(np.array([mesh for _, mesh in pairs]), order))

    def _meshes(self, image: Image) -> list[Points]:
        found = self._solution.process(_rgb(image)).multi_face_landmarks or []
        scale = np.array(image.shape)[[1, 0, 1]]
        meshes = ([(p.x, p.y, p.z) for p in each.landmark] for each in found)
        placed = (np.array(mesh[: teacher.VERTEX_COUNT]) * scale - [0.5, 0.5, 0] for mesh in meshes)
        return [np.asarray(mesh, np.float32) for mesh in placed]

    def find(self, image: Image) -> list[Points]:
        """(68, 3) for each face."""
        return [np.asarray(self._blends @ mesh, np.float32) for mesh in self._meshes(image)]

    def fit(self, case: Case) -> Points | None:
        """The case's own face, if it is found."""
        shapes = self.find(case.image)
        return None if (index := match(shapes, case.points)) is None else shapes[index][:, :2]


def bind_attention_mesh(crop: Image) -> Call:
    """With no detector. Its custom operators run only in MediaPipe's own graph."""
    whole = NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
    return partial(teacher._graph().process, {"image": _rgb(crop), "roi": whole})


def _rgb(image: Image) -> Image:
    code = cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB
    return np.asarray(cv2.cvtColor(image, code))
