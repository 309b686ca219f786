import json
import plistlib
import re
import subprocess

import cv2
import numpy as np
import pytest

import scralign
from benchmarks.native.frames import write_frames
from benchmarks.native.toolchains import ROOT, run
from tests.support.model_fixtures import ASTRONAUT_BOX, PORTRAIT_BOX
from tests.support.programs import needs
from tests.swift.outside_package import box, picture, swift

SOURCES = ROOT / "device_runtime/swift/Sources"
APP = ROOT / "device_runtime/examples/ios"
# What Python is told of an image that has each EXIF orientation.
TURNS = {1: 0, 2: 0, 3: 180, 4: 180, 5: 90, 6: 90, 7: 270, 8: 270}
MIRRORED = {2, 4, 5, 7}
# Apple's required-reason APIs, and the library calls that lead to them.
REQUIRED_REASONS = {
    "FileTimestamp": r"\b[fl]?stat(at)?\(|getattrlist|[cC]reationDate|[mM]odificationDate"
    r"|attributesOfItem|file_size|last_write_time",
    "SystemBootTime": r"systemUptime|mach_absolute_time|uptimeNanoseconds",
    "DiskSpace": r"statv?fs|volume\w*Capacity|system(Free)?Size",
    "UserDefaults": r"UserDefaults|AppStorage",
}


@pytest.fixture
def app(launch):
    app = launch()
    app.bundled()
    return app


def assert_same(swift_faces, python_faces):
    assert len(swift_faces) == len(python_faces) > 0
    for ours, theirs in zip(swift_faces, python_faces, strict=True):
        points = np.float32([[point["x"], point["y"]] for point in ours["points"]])
        np.testing.assert_array_equal(points, theirs.points)
        np.testing.assert_array_equal(np.float32(ours["expectedErrors"]), theirs.expected_errors)
        assert np.float32(ours["confidence"]) == theirs.confidence
        assert {edge: np.float32(value) for edge, value in ours["box"].items()} == box(theirs.box)
        assert ours.get("id") == theirs.id


def test_swift_test_passes_without_a_service():
    assert re.search(r"Test run with [1-9]\d* tests .* passed", swift("test", "-j", "1"))


def test_the_manuals_examples_compile_and_the_first_finds_a_face(programs, portrait):
    pixels = portrait[32:192, 32:224].tobytes()
    printed = subprocess.run(programs / "manual", input=pixels, capture_output=True, check=True)
    assert float(printed.stdout.split()[0]) > 0.9


def test_an_outside_package_aligns_exactly_as_python_does(app, bundled, astronaut, unseen_faces):
    cases = [(astronaut, ASTRONAUT_BOX)]
    cases += [(sample.read_image(), sample.start_box) for sample in unseen_faces.samples]
    for image, edges in cases:
        face = app.align(
            picture=picture(image, "bgr" if image.ndim == 3 else "grey"), box=box(edges)
        )
        assert_same([face], [bundled.align(image, edges)])


@pytest.mark.parametrize("orientation", TURNS)
def test_it_finds_the_same_faces_in_each_orientation(app, bundled, astronaut, orientation):
    rotation, mirrored = TURNS[orientation], orientation in MIRRORED
    scene = cv2.cvtColor(astronaut[:256], cv2.COLOR_BGR2RGBA)
    stored = np.rot90(scene[:, ::-1] if mirrored else scene, rotation // 90).copy()
    expected = bundled.find(stored, format="rgba", rotation=rotation, mirrored=mirrored)
    assert_same(app.find(picture=picture(stored, "rgba", orientation)), expected)


def test_it_tracks_exactly_as_python_does(app, bundled, portrait):
    tracker = scralign.Tracker(bundled)
    for index in range(20):
        frame = np.roll(portrait, 2 * index, axis=1)
        faces = app.track(picture=picture(frame), timestamp=index / 30)
        assert_same(faces, tracker.update(frame, index / 30))


def test_the_timing_program_reads_a_file_of_faces(programs, portrait, tmp_path):
    faces = write_frames(tmp_path / "faces", 3 * [(portrait, PORTRAIT_BOX)])
    figures = json.loads(run(programs / "time-align", faces))
    assert figures["faces"] == 3
    assert figures["median_us"] > figures["runtime_median_us"] > 0


def test_the_code_for_apple_systems_parses():
    run(
        needs("swiftc"),
        "-parse",
        "-swift-version",
        "6",
        *SOURCES.rglob("*.swift"),
        *APP.rglob("*.swift"),
    )


@pytest.mark.parametrize(
    "folders", [[SOURCES / "Scralign", ROOT / "device_runtime/src"], [SOURCES / "ScralignClient"]]
)
def test_a_privacy_manifest_names_the_required_reason_apis_that_are_called(folders):
    manifest = plistlib.loads((folders[0] / "PrivacyInfo.xcprivacy").read_bytes())
    code = "".join(file.read_text() for folder in folders for file in folder.rglob("*.*"))
    called = {name for name, calls in REQUIRED_REASONS.items() if re.search(calls, code)}
    declared = {
        entry["NSPrivacyAccessedAPIType"] for entry in manifest["NSPrivacyAccessedAPITypes"]
    }
    assert declared == {f"NSPrivacyAccessedAPICategory{name}" for name in called}
