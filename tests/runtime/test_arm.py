"""The runtime, cross-built and run under QEMU, gives the very bits that it gives here."""

import subprocess

import cv2
import numpy as np
import pytest

import scralign
from benchmarks.native.frames import write_frames
from benchmarks.native.toolchains import CORTEX_A7, CORTEX_A53, CORTEX_A76, ROOT, build_runtime, run
from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning.data import read_dataset
from tests.runtime.programs import SELF_CHECKING, printed_numbers, run_self_checking
from tests.runtime.tiny_models import tiny_model
from tests.support.programs import needs

KERNELS = {CORTEX_A7: "neon", CORTEX_A53: "neon", CORTEX_A76: "neon-dot"}


@pytest.fixture(scope="module", params=KERNELS, ids=lambda processor: processor.name)
def processor(request):
    needs(request.param.tool("g++"))
    needs(request.param.emulator[0])
    return request.param


@pytest.fixture(scope="module")
def programs(processor):
    build = build_runtime(processor.triple, processor.cmake_option, "-DSCRALIGN_TESTS=ON")
    return build / "tests"


def varied_frames(samples):
    """In each of the layouts, and some large enough to be shrunk as they are read."""
    for index, sample in enumerate(samples):
        scale = (1, 1, 0.6, 3)[index % 4]
        image = cv2.resize(sample.read_image(grey=index % 3 == 0), None, fx=scale, fy=scale)
        if index % 3 == 2:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)
        yield image, np.multiply(sample.start_box, scale, dtype=np.float32)


def faces_here(model, frames):
    aligner = scralign.Aligner(model)
    tracker = scralign.Tracker(aligner)
    for index, (image, box) in enumerate(frames):
        yield aligner.align(image, box, roll=10)
        yield from aligner.find(image)
        for repeat in range(2):
            yield from tracker.update(image, (2 * index + repeat) / 32)


def assert_same_faces(processor, programs, model, samples, folder, kernels=None):
    frames = list(varied_frames(samples))
    command = [programs / "print_faces", model, write_frames(folder / "frames", frames)]
    there = subprocess.run([*processor.emulator, *command], capture_output=True, check=True)
    faces = list(faces_here(model, frames))
    here = np.concatenate([printed_numbers(face) for face in faces])
    assert there.stderr.decode() == (kernels or KERNELS[processor])
    assert len(faces) > 2 * len(frames)
    np.testing.assert_array_equal(np.frombuffer(there.stdout, np.float32), here)


def test_armv6_links_and_runs(drawn_faces, tmp_path):
    """As 32-bit Raspberry Pi OS compiles. Debian's C library needs ARMv7, so an A7 runs it."""
    needs(CORTEX_A7.tool("g++")), needs(CORTEX_A7.emulator[0])
    options = [
        "-DCMAKE_CXX_FLAGS=-march=armv6 -mfpu=vfp -marm",
        "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined",
        "-DSCRALIGN_TESTS=ON",
    ]
    targets = ("scralign", "print_faces")
    build = build_runtime("armv6", CORTEX_A7.cmake_option, *options, targets=targets)
    assert "libatomic" in run(CORTEX_A7.tool("readelf"), "-d", build / "libscralign.so")
    samples = drawn_faces.samples[2:3]
    model = ROOT / "tests/released/format-1.scrm"
    assert_same_faces(CORTEX_A7, build / "tests", model, samples, tmp_path, "portable")


def test_kernels_match_naive_loops(processor, programs):
    assert run(*processor.emulator, programs / "kernel_test").split()[0] == KERNELS[processor]


@pytest.mark.parametrize("name", SELF_CHECKING)
def test_program_passes(processor, programs, name, portrait, tmp_path):
    run_self_checking(programs / name, tmp_path, portrait, processor.emulator)


def test_generated_faces(processor, programs, drawn_faces, tmp_path):
    model = ROOT / "tests/released/format-1.scrm"
    assert_same_faces(processor, programs, model, drawn_faces.samples[:10], tmp_path)


@pytest.mark.parametrize("feature", [1, 2], ids=["sift", "basift"])
def test_the_papers_features(processor, programs, feature, drawn_faces, tmp_path):
    (tmp_path / "model").write_bytes(tiny_model(feature, seed=feature, version=feature))
    assert_same_faces(processor, programs, tmp_path / "model", drawn_faces.samples[2:3], tmp_path)


def test_real_faces(processor, programs, shared_data, tmp_path):
    samples = read_dataset(shared_data / "faces/train/afw").samples[:12]
    assert_same_faces(processor, programs, BUNDLED_MODEL, samples, tmp_path)
