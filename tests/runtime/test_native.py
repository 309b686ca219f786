"""Builds the C and C++ tests, with warnings as errors and sanitizers, and runs them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import scralign
from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning import Recipe, train

ROOT = Path(__file__).parents[2]


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def programs():
    build = ROOT / "build/runtime-tests"
    options = ["-GNinja", "-DSCRALIGN_TESTS=ON", "-DCMAKE_CXX_FLAGS_RELEASE=-O1"]
    run("cmake", "-S", ROOT / "device_runtime", "-B", build, *options)
    run("cmake", "--build", build)
    return build / "tests"


def test_kernels_match_naive_loops_on_every_target(programs):
    assert {"portable", scralign.kernel_target()} <= set(run(programs / "kernel_test").split())


def test_c_api(programs):
    run(programs / "c_api_test", BUNDLED_MODEL)


def test_frames_allocate_nothing_and_share_a_model(programs, portrait, tmp_path):
    np.ascontiguousarray(portrait).tofile(tmp_path / "photo")
    run(programs / "frame_test", BUNDLED_MODEL, tmp_path / "photo")


def test_damaged_models_are_refused_or_harmless(programs, drawn_faces, tmp_path):
    # Small, since it is loaded thousands of times.
    settings = {
        "points": [8, 36, 45, 48, 54],
        "stages": [{"box_pixels": 24, "probes": [3, 1], "global_width": 16}, {"probes": [3]}],
        "samples": 100_000,
    }
    recipe = Recipe(settings=settings, scheme={"failure_threshold": 30})
    (tmp_path / "small.scrm").write_bytes(train(drawn_faces, recipe).model)
    run(programs / "loader_test", tmp_path / "small.scrm")
