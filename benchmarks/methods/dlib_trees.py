"""dlib's shape predictor: Kazemi and Sullivan's ensemble of regression trees."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dlib
import numpy as np

from benchmarks.cases import Case, Points
from benchmarks.methods.method import Method
from benchmarks.poses import match
from benchmarks.timing import Call

# Debian's libdlib-data. It appears to have seen the common test faces.
STOCK_MODEL = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")


class Dlib(Method):
    def __init__(self, path: Path = STOCK_MODEL) -> None:
        if not path.exists():
            raise SystemExit(f"{path} is absent; on Debian, install libdlib-data")
        self.path = path
        self._predictor = dlib.shape_predictor(str(path))

    def bind(self, case: Case) -> Call:
        # dlib takes no alpha, and is not charged for the copy that drops it.
        image = case.image if case.image.ndim == 2 else np.ascontiguousarray(case.image[..., :3])
        return partial(self._predictor, image, _rectangle(case))

    def align(self, case: Case) -> Points:
        shape: Any = self.bind(case)()
        return np.array([(part.x, part.y) for part in shape.parts()], np.float32)


def with_own_boxes(cases: Sequence[Case]) -> list[Case]:
    """Those that dlib's detector finds, in its boxes, which are what the stock model expects."""
    detect, found = dlib.get_frontal_face_detector(), []
    for case in cases:
        boxes = [(r.left(), r.top(), r.right(), r.bottom()) for r in detect(case.image)]
        if (index := match([np.reshape(box, (2, 2)) for box in boxes], case.points)) is not None:
            found.append(replace(case, box=boxes[index]))
    return found


def train_dlib(cases: Sequence[Case], settings: Mapping[str, float], output: Path) -> None:
    options = dlib.shape_predictor_training_options()
    options.num_threads = 1
    for name, value in settings.items():
        setattr(options, name, value)
    shapes = [[dlib.full_object_detection(_rectangle(case), _parts(case))] for case in cases]
    dlib.train_shape_predictor([case.image for case in cases], shapes, options).save(str(output))


def _rectangle(case: Case) -> Any:
    return dlib.rectangle(*map(round, case.box))


def _parts(case: Case) -> list[Any]:
    return [dlib.point(round(x), round(y)) for x, y in case.points.tolist()]
