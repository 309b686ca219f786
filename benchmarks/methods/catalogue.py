"""Every compared method by name, each trained on the same faces."""

import math
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.cache import cached
from benchmarks.cases import Case, load_cases
from benchmarks.faces import TRAIN
from benchmarks.methods.dlib_trees import Dlib, train_dlib
from benchmarks.methods.lbf import Lbf, train_lbf
from benchmarks.methods.method import Method
from benchmarks.methods.ours import RESEARCH_MODEL, Ours, file_name, train_ours
from scralign_service.learning import Recipe
from scralign_service.learning.data import list_images, read_dataset
from scralign_service.learning.face_scheme import FACE_68

_RECIPES = {
    "sdm": Recipe(preset="sdm", seed=0),
    "paper": Recipe(preset="paper", seed=0),
    "sift-scr": Recipe(preset="paper", seed=0, settings={"feature": "sift"}),
    "basift-dense": Recipe(preset="sdm", seed=0, settings={"feature": "basift"}),
    # Like the peers, these learn no detector.
    "fast": Recipe(preset="fast", seed=0, settings={"detector": False}),
    # With less effort than the preset's own, since its training time is held against dlib's.
    "default": Recipe(preset="default", seed=0, settings={"detector": False, "effort": 0.67}),
    "accurate": Recipe(preset="accurate", seed=0, settings={"detector": False}),
}
_DLIB_SETTINGS = {"cascade_depth": 15, "num_trees_per_cascade_level": 500}  # as its stock model
_TIMED_TREES = 50
# Trees for a point and training starts for a face, in five stages of depth 5. The accurate setting
# is OpenCV's default. 4 trees make 272 a stage, the nearest to the LBF paper's fast 300.
_LBF_SETTINGS = {"lbf-fast": (4, 5), "lbf-accurate": (6, 10)}

METHOD_NAMES = (*_RECIPES, "300w", "dlib", *_LBF_SETTINGS)


def load_method(name: str, data: Path, cache: Path) -> Method:
    def write_ours(output: Path) -> None:
        backgrounds = list_images(data / "backgrounds/train")
        train_ours(read_dataset(data / TRAIN), _RECIPES[name], backgrounds, output)

    def write_dlib(output: Path) -> None:
        train_dlib(_with_mirrors(data), _DLIB_SETTINGS, output)

    def write_lbf(output: Path) -> None:
        train_lbf(load_cases(data / TRAIN), *_LBF_SETTINGS[name], output)

    if name == "300w":
        return Ours(RESEARCH_MODEL)
    if name == "dlib":
        return Dlib(cached(cache / "dlib.dat", write_dlib))
    if name in _LBF_SETTINGS:
        return Lbf(cached(cache / f"{name}.yaml", write_lbf))
    return Ours(cached(cache / file_name(name, _RECIPES[name]), write_ours))


def estimate_dlib_seconds(data: Path) -> float:
    """From what further trees add to one cascade. It leaves out the rest, and so errs low."""
    cases, seconds = _with_mirrors(data), []
    with tempfile.TemporaryDirectory() as folder:
        for trees in (1, 1 + _TIMED_TREES):
            settings = {"cascade_depth": 1, "num_trees_per_cascade_level": trees}
            began = time.process_time()
            train_dlib(cases, settings, Path(folder, "dlib.dat"))
            seconds.append(time.process_time() - began)
    return (seconds[1] - seconds[0]) / _TIMED_TREES * math.prod(_DLIB_SETTINGS.values())


def _with_mirrors(data: Path) -> list[Case]:
    cases = load_cases(data / TRAIN)
    return [*cases, *map(_mirror, cases)]


def _mirror(case: Case) -> Case:
    last = case.image.shape[1] - 1
    left, top, right, bottom = case.box
    points = case.points[FACE_68.mirror_order(68)]
    points[:, 0] = last - points[:, 0]
    box = (last - right, top, last - left, bottom)
    return Case(np.ascontiguousarray(case.image[:, ::-1]), box, points)
