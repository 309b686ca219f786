import base64
import json
import plistlib
import re
import subprocess

import cv2
import numpy as np
import pytest

import scralign
from benchmarks.cases import Case
from benchmarks.disguises import with_bandana
from benchmarks.native.frames import write_frames
from benchmarks.native.toolchains import ROOT, run
from tests.support.model_fixtures import ASTRONAUT_BOX, PORTRAIT_BOX
from tests.support.server_fixtures import SMALL_MODEL
from tests.swift.outside_package import FORMATS, SwiftError, box, picture, swift

SOURCES = ROOT / "device_runtime/swift/Sources"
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
        np.testing.assert_array_equal(coordinates(ours["points"]), theirs.points)
        np.testing.assert_array_equal(np.float32(ours["expectedErrors"]), theirs.expected_errors)
        assert np.float32(ours["confidence"]) == theirs.confidence
        assert {edge: np.float32(value) for edge, value in ours["box"].items()} == box(theirs.box)
        assert ours.get("id") == theirs.id
        for name in ("depths", "visibility"):
            assert_same_or_absent(ours.get(name), getattr(theirs, name))
        for name in ("yaw", "pitch", "roll", "matrix"):
            assert_same_or_absent(ours.get("pose", {}).get(name), getattr(theirs.pose, name, None))
        measures = ours.get("measures", {})
        assert measures.keys() == theirs.measures.keys()
        for name, value in measures.items():
            assert_same_or_absent(np.nan if value is None else value, theirs.measures[name])


def assert_same_or_absent(ours, theirs):
    assert (ours is None) == (theirs is None)
    if ours is not None:
        np.testing.assert_array_equal(np.ravel(np.float32(ours)), np.ravel(np.float32(theirs)))


def pixels_of(crop):
    pixels = np.frombuffer(base64.b64decode(crop["pixels"]), np.uint8)
    return pixels.reshape(crop["height"], crop["width"], -1).squeeze()


def coordinates(points):
    return np.float32([[point["x"], point["y"]] for point in points])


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


def test_a_face_has_pythons_pose_depths_visibility_measures_and_names(app, bundled, portrait):
    large = cv2.resize(portrait, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    [face] = bundled.find(large)
    edges = face.box
    masked = with_bandana(Case(large, edges, face.points), np.random.default_rng(0)).image
    for image in (large, masked):
        face = bundled.align(image, edges)
        assert all(each is not None for each in (face.pose, face.depths, face.visibility))
        arguments = {"picture": picture(image), "box": box(edges)}
        assert_same([app.align(**arguments)], [face])
        measures = {name: np.float32(text) for name, text in app.measures(**arguments).items()}
        np.testing.assert_equal(measures, face.measures)
    assert np.isnan(face.measures["mouth_open"])

    names = list(face._scheme.names)
    assert {"left_eye", "nose_tip"} < set(names)
    *parts, unknown = app.parts(parts=[*names, "tail"], **arguments)
    assert unknown is None
    for name, points in zip(names, parts, strict=True):
        np.testing.assert_array_equal(coordinates(points), np.atleast_2d(face[name]))


def test_the_outputs_that_a_model_lacks_are_absent(app, portrait):
    app.load(str(SMALL_MODEL))
    arguments = {"picture": picture(portrait), "box": box(PORTRAIT_BOX)}
    face = scralign.Aligner(SMALL_MODEL).align(portrait, PORTRAIT_BOX)
    assert face.pose is None
    assert_same([app.align(**arguments)], [face])
    with pytest.raises(SwiftError, match="no such crop template"):
        app.crop(size=112, **arguments)


@pytest.mark.parametrize(
    ("format", "orientation", "size", "template"),
    [("grey", 1, 112, None), ("bgr", 1, 150, "dlib"), ("rgba", 2, 33, "arcface")],
)
def test_it_crops_exactly_as_python_does(
    app, bundled, astronaut, format, orientation, size, template
):
    image = {
        "grey": cv2.cvtColor(astronaut, cv2.COLOR_BGR2GRAY),
        "bgr": astronaut,
        "rgba": cv2.cvtColor(astronaut, cv2.COLOR_BGR2RGBA),
    }[format]
    layout = {"format": format, "mirrored": orientation in MIRRORED}
    face = bundled.align(image, ASTRONAUT_BOX, **layout)
    arguments = {"picture": picture(image, format, orientation), "box": box(ASTRONAUT_BOX)}

    def cropped(**options):
        crop = app.crop(**arguments, **options)
        assert FORMATS[crop["format"]] == format
        return pixels_of(crop)

    expected = scralign.crop(image, face, size, template=template, **layout)
    np.testing.assert_array_equal(cropped(size=size, template=template), expected)

    own = {"right_eye": (16, 8), 45: (48, 8)}
    anchors = [
        {"points": list(range(36, 42)), "at": {"x": 0.25, "y": 0.25}},
        {"points": [45], "at": {"x": 0.75, "y": 0.25}},
    ]
    expected = scralign.crop(image, face, (64, 32), template=own, **layout)
    np.testing.assert_array_equal(cropped(size=64, height=32, anchors=anchors), expected)


def test_a_yuv_frame_is_cropped_in_colour_if_it_has_its_chroma(app, bundled, astronaut):
    luma, planes = np.split(cv2.cvtColor(astronaut, cv2.COLOR_BGR2YUV_I420), [len(astronaut)])
    chroma = planes.reshape(2, -1).T.reshape(planes.shape)
    nv12 = np.vstack([luma, chroma])
    face = bundled.align(nv12, ASTRONAUT_BOX, format="nv12")

    def cropped(frame):
        return pixels_of(app.crop(picture=frame, box=box(ASTRONAUT_BOX), size=112))

    together = picture(nv12, "nv12") | {"height": len(luma)}
    apart = picture(luma, "nv12") | {"chroma": picture(chroma)["pixels"]}
    expected = scralign.crop(nv12, face, format="nv12")
    for frame in (together, apart):
        np.testing.assert_array_equal(cropped(frame), expected)
    assert cropped(apart | {"is_full_range": True}).std() < 0.9 * expected.std()
    np.testing.assert_array_equal(cropped(picture(luma, "nv12")), scralign.crop(luma, face))
    with pytest.raises(SwiftError, match="too few"):
        cropped(apart | {"chroma": picture(chroma[:9])["pixels"]})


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
