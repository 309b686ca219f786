"""Every compared method by name, each trained on the same faces."""

from pathlib import Path

import numpy as np

from benchmarks.cache import cached
from benchmarks.cases import Case, load_cases
from benchmarks.faces import TRAIN
from benchmarks.methods.dlib_trees import Dlib, train_dlib
from benchmarks.methods.lbf import Lbf, train_lbf
from benchmarks.methods.method import Method
from benchmarks.methods.ours import RESEARCH_MODEL, Ours, train_ours
from scralign_service.learning import Recipe
from scralign_service.learning.data import list_images, read_dataset
from scralign_service.learning.face_scheme import FACE_68

_RECIPES = {
    "sdm": Recipe(preset="sdm", seed=0),
    "paper": Recipe(preset="paper", seed=0),
    "sift-scr": Recipe(preset="paper", seed=0, settings={"feature": "sift"}),
    "basift-dense": Recipe(preset="sdm", seed=0, settings={"feature": "basift"}),
    "fast": Recipe(preset="fast", seed=0),
    "accurate": Recipe(preset="accurate", seed=0),
}
_DLIB_SETTINGS = {"cascade_depth": 15}  # as in its stock model
# Trees for a point and training starts for a face, in five stages of depth 5. The accurate setting
# is OpenCV's default. 4 trees make 272 a stage, the nearest to the LBF paper's fast 300.
_LBF_SETTINGS = {"lbf-fast": (4, 5), "lbf-accurate": (6, 10)}

METHOD_NAMES = (*_RECIPES, "default", "dlib", *_LBF_SETTINGS)


def load_method(name: str, data: Path, cache: Path) -> Method:
    def write_ours(output: Path) -> None:
        backgrounds = list_images(data / "backgrounds/train")
        train_ours(read_dataset(data / TRAIN), _RECIPES[name], backgrounds, output)

    def write_dlib(output: Path) -> None:
        cases = load_cases(data / TRAIN)
        train_dlib([*cases, *map(_mirror, cases)], _DLIB_SETTINGS, output)

    def write_lbf(output: Path) -> None:
        train_lbf(load_cases(data / TRAIN), *_LBF_SETTINGS[name], output)

    if name == "default":
        return Ours(RESEARCH_MODEL)
    if name == "dlib":
        return Dlib(cached(cache / "dlib.dat", write_dlib))
    if name in _LBF_SETTINGS:
        return Lbf(cached(cache / f"{name}.yaml", write_lbf))
    return Ours(cached(cache / f"{name}.scrm", write_ours))


def _mirror(case: Case) -> Case:
    last = case.image.shape[1] - 1
    left, top, right, bottom = case.box
    points = case.points[FACE_68.mirror_order(68)]
    points[:, 0] = last - points[:, 0]
    box = (last - right, top, last - left, bottom)
    return Case(np.ascontiguousarray(case.image[:, ::-1]), box, points)
