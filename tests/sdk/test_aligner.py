import json
import os
import struct
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scralign
from scralign._aligner import BUNDLED_MODEL
from tests.support.model_fixtures import ASTRONAUT_BOX, PORTRAIT_BOX, mean_distance, run_scralign

# Outer eye corners, nose tip and mouth corners, model-labelled from a look at the photo.
ASTRONAUT_POINTS = {36: (195, 101), 45: (255, 104), 30: (224, 127), 48: (202, 140), 54: (246, 143)}


def test_the_public_names():
    errors = {name for name in scralign.__all__ if name.endswith("Error")}
    assert set(scralign.__all__) - errors == {
        "Aligner",
        "Client",
        "Face",
        "Job",
        "Pose",
        "Tracker",
        "crop",
        "kernel_target",
        "read_image",
    }
    assert all(issubclass(getattr(scralign, name), scralign.ScralignError) for name in errors)


def test_aligning_needs_nothing_but_numpy():
    code = "import sys, scralign; scralign.Aligner(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cv2", "httpx", "fastapi", "scralign_service"} & set(loaded)


def test_the_bundled_model_fits_a_real_face(bundled, astronaut):
    face = bundled.align(astronaut, ASTRONAUT_BOX)
    assert (face.points.shape, face.points.dtype) == ((68, 2), np.float32)
    assert mean_distance(face.points[list(ASTRONAUT_POINTS)], list(ASTRONAUT_POINTS.values())) < 2.5
    assert face.confidence > 0.9
    assert (face.box, face.id) == (ASTRONAUT_BOX, None)
    assert 0.3 < face.expected_errors[36] < face.expected_errors[0] < 6


def test_the_bundled_model_states_its_terms_and_fits_its_budget(bundled):
    assert "MIT, with this attribution" in bundled.metadata["licence"]
    assert BUNDLED_MODEL.stat().st_size <= 2_000_000


def test_a_box_on_no_face_has_low_confidence(bundled, astronaut):
    assert bundled.align(astronaut, (130, 330, 230, 430)).confidence < 0.2


@pytest.mark.parametrize(
    "box", [(92, 83, 184, 175), (70, 62, 186, 178), (91, 83, 165, 157), (88, 50, 168, 175)]
)
def test_other_detectors_boxes_give_the_same_fit(bundled, portrait, box):
    expected = bundled.align(portrait, PORTRAIT_BOX).points
    assert mean_distance(bundled.align(portrait, box).points, expected) < 1


@pytest.mark.parametrize(("roll", "hint"), [(-45, 0), (45, 0), (100, 90), (180, 180), (-120, -100)])
def test_roll(bundled, portrait, roll, hint):
    matrix = cv2.getRotationMatrix2D((128, 120), -roll, 1)
    turned = cv2.warpAffine(portrait, matrix, (256, 256), borderMode=cv2.BORDER_REPLICATE)
    expected = cv2.transform(bundled.align(portrait, PORTRAIT_BOX).points[None], matrix)[0]
    assert mean_distance(bundled.align(turned, PORTRAIT_BOX, roll=hint).points, expected) < 1.2


def test_a_box_partly_outside_the_image(bundled, portrait):
    expected = bundled.align(portrait, PORTRAIT_BOX).points - (95, 0)
    face = bundled.align(portrait[:160, 95:], np.subtract(PORTRAIT_BOX, (95, 0, 95, 0)))
    assert mean_distance(face.points[27:], expected[27:]) < 2


def test_a_large_face_with_fine_texture_does_not_alias(bundled, portrait):
    zoom = 16
    large = cv2.resize(portrait, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0).integers(-30, 31, large.shape, np.int16)
    stripes = 20 * np.sin(np.arange(len(large)) * 2 * np.pi / 5.3)[:, None]
    large = np.clip(large + noise + stripes, 0, 255).astype(np.uint8)
    points = bundled.align(large, np.multiply(PORTRAIT_BOX, zoom)).points
    assert (
        mean_distance((points + 0.5) / zoom - 0.5, bundled.align(portrait, PORTRAIT_BOX).points)
        < 0.5
    )


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((10, 10, 10, 50), "empty"),
        ((100, 100, 60, 60), "not .x, y, width, height"),
        ((0, 0, np.nan, 50), "finite"),
        ((0, 0, np.inf, 50), "finite"),
        ((0.2, 0.2, 0.7, 0.7), "fractions"),
        ((300, 0, 400, 100), "wholly outside"),
        ((1, 2, 3), "four numbers"),
        (None, "four numbers"),
        ("abcd", "four numbers"),
    ],
)
def test_bad_boxes(bundled, portrait, box, cause):
    with pytest.raises(scralign.InputError, match=cause):
        bundled.align(portrait, box)


@given(st.tuples(*[st.floats(width=32) | st.floats(-400, 600, width=32)] * 4), st.floats(-1e6, 1e6))
def test_any_box_gives_finite_points_or_an_input_error(bundled, portrait, box, roll):
    try:
        face = bundled.align(portrait, box, roll=roll)
    except scralign.InputError:
        return
    assert np.isfinite(face.points).all()
    assert 0 <= face.confidence <= 1


def flip_a_bit(file):
    return file[:5000] + bytes([file[5000] ^ 1]) + file[5001:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: b"", "not a scralign model"),
        (lambda file: b"<html>" + file, "not a scralign model"),
        (lambda file: file[:10], "truncated"),
        (lambda file: file[:-1], "truncated"),
        (lambda file: file + b"\n", "corrupt"),
        (flip_a_bit, "checksum"),
        (lambda file: file[:4] + struct.pack("<I", 3) + file[8:], "version 3, newer"),
    ],
)
def test_bad_model_files(tmp_path, damage, cause):
    path = tmp_path / "modèle.scrm"
    path.write_bytes(damage(BUNDLED_MODEL.read_bytes()))
    with pytest.raises(scralign.ModelError, match=f"modèle.scrm: .*{cause}"):
        scralign.Aligner(path)


def test_paths_that_are_no_file(tmp_path):
    for path in (tmp_path / "absent.scrm", tmp_path):
        with pytest.raises(scralign.ModelError, match="cannot be read"):
            scralign.Aligner(path)


def test_threads_share_an_aligner_and_its_timings(portrait):
    aligner = scralign.Aligner(BUNDLED_MODEL.read_bytes())
    boxes = [np.add(PORTRAIT_BOX, shift / 20) for shift in range(200)]
    expected = [aligner.align(portrait, box).points for box in boxes]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda box: aligner.align(portrait, box).points, boxes))
    assert np.array_equal(results, expected)
    timings = aligner.take_timings()
    assert sum(timings.buckets.values()) == 400
    upper_bound = sum(count * 2 ** ((index + 1) / 16) for index, count in timings.buckets.items())
    assert upper_bound / 2 ** (1 / 16) < timings.total_ns <= upper_bound
    assert aligner.take_timings() == (0, {})


def test_a_program_may_end_while_its_camera_thread_aligns():
    program = """
import threading, time, numpy, scralign
aligner, image = scralign.Aligner(), numpy.zeros((300, 300), "uint8")
def align_for_ever():
    while True:
        aligner.align(image, (50, 50, 200, 200))
threading.Thread(target=align_for_ever, daemon=True).start()
time.sleep(0.05)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_the_gil_is_released(bundled, portrait):
    """With no forced switches, this thread can only run while the other is inside the runtime."""
    seen, calls = threading.Event(), []

    def work():
        while not seen.is_set() and len(calls) < 50_000:
            calls.append(bundled.align(portrait, PORTRAIT_BOX).confidence)

    interval, thread = sys.getswitchinterval(), threading.Thread(target=work)
    sys.setswitchinterval(1000)
    try:
        thread.start()
        seen.set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(calls) < 50_000


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, ::-1], np.s_[::2, 100::2, 2::-1]])
def test_no_image_is_copied(bundled, view):
    image = np.zeros((1000, 1000, 4), np.uint8)[view]
    tracemalloc.start()
    bundled.align(image, (50, 50, 300, 300))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000


def test_the_portable_kernels_give_the_same_faces(astronaut, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), astronaut)
    portable = os.environ | {"SCRALIGN_KERNELS": "portable"}
    code = "import scralign; print(scralign.kernel_target())"
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=portable).strip() == b"portable"
    )
    ours, theirs = (
        json.loads(run_scralign("align", tmp_path / "photo.png", "--json", env=env).stdout)
        for env in (None, portable)
    )
    assert len(ours["faces"]) == 1
    assert ours == theirs
