"""The C and C++ tests, as they run on any processor."""

import os

import numpy as np

from benchmarks.native.toolchains import run
from scralign._aligner import BUNDLED_MODEL
from tests.runtime.tiny_models import fuzzing_environment, tiny_model

SANITIZERS = "-g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
SELF_CHECKING = [
    "c_api_test",
    "released_c_api_test",
    "frame_test",
    "loader_test",
    "random_frames_test",
]


def printed_numbers(face):
    """As print_faces.cpp writes them."""
    numbers = [*face.points.flat, *face.expected_errors, face.confidence]
    if pose := face.pose:
        numbers += [*face.depths, *face.visibility, pose.yaw, pose.pitch, pose.roll]
        numbers += [*pose.matrix.flat, *face.measures.values()]
    return np.float32(numbers)


def run_self_checking(program, folder, portrait, emulator=()):
    np.ascontiguousarray(portrait).tofile(folder / "photo")
    (folder / "tiny.scrm").write_bytes(tiny_model(version=2))
    arguments = {
        "c_api_test": [BUNDLED_MODEL],
        "released_c_api_test": [BUNDLED_MODEL],
        "frame_test": [BUNDLED_MODEL, folder / "photo"],
        "loader_test": [folder / "tiny.scrm", 11 if emulator else 1],
        "random_frames_test": [],
    }
    run(*emulator, program, *arguments[program.name], env=os.environ | fuzzing_environment(folder))
