"""OpenCV's FacemarkLBF (Ren et al.'s local binary features), through lbf.cpp."""

import ctypes
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.cases import Case, Points
from benchmarks.methods.method import Method
from benchmarks.timing import Call


class Lbf(Method):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._handle = ctypes.c_void_p(_library().lbf_create(1, 1, b""))  # loading sets the trees
        weakref.finalize(self, _library().lbf_destroy, self._handle)
        _library().lbf_load(self._handle, bytes(path))
        self._points = np.empty((68, 2), np.float32)

    def bind(self, case: Case) -> Call:
        return partial(_library().lbf_fit, self._handle, *_arguments(case), self._points.ctypes)

    def align(self, case: Case) -> Points:
        self.bind(case)()
        return self._points.copy()


def train_lbf(
    cases: Sequence[Case], trees_per_point: int, starts_per_face: int, output: Path
) -> None:
    """OpenCV adds the mirrored faces itself, and seeds its trees from the clock."""
    library = _library()
    handle = ctypes.c_void_p(library.lbf_create(trees_per_point, starts_per_face, bytes(output)))
    for case in cases:
        library.lbf_add(handle, *_arguments(case), np.ascontiguousarray(case.points).ctypes)
    library.lbf_train(handle)
    library.lbf_destroy(handle)


def _arguments(case: Case) -> tuple[object, ...]:
    height, width = case.image.shape
    box = np.rint(case.box).astype(np.int32)
    return np.ascontiguousarray(case.image).ctypes, height, width, box.ctypes


@cache
def _library() -> ctypes.CDLL:
    source = Path(__file__).with_suffix(".cpp")
    flags = ["-O2", "-std=c++17", "-shared", "-fPIC", "-I/usr/include/opencv4"]
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/lbf.so"
        command = ["c++", *flags, str(source), "-o", built, "-lopencv_face", "-lopencv_core"]
        if subprocess.run(command, check=False).returncode:
            raise SystemExit("FacemarkLBF did not build; on Debian, install libopencv-contrib-dev")
        library = ctypes.CDLL(built)
    library.lbf_create.restype = ctypes.c_void_p
    return library
