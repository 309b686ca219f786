"""Aligner, Tracker and crop in each engine, against Python's."""

import re

import cv2
import numpy as np
import pytest

import scralign
from benchmarks.native.toolchains import RUNTIME
from scralign._bench.scene import film
from tests.runtime.tiny_models import tiny_model
from tests.support.model_fixtures import ASTRONAUT_BOX
from tests.support.server_fixtures import SMALL_MODEL

in_browsers = pytest.mark.parametrize("engine", ["chromium", "webkit"], indirect=True)
FROM_BGR = {
    "grey": cv2.COLOR_BGR2GRAY,
    "rgb": cv2.COLOR_BGR2RGB,
    "bgra": cv2.COLOR_BGR2BGRA,
    "rgba": cv2.COLOR_BGR2RGBA,
    "yuyv": cv2.COLOR_BGR2YUV_YUYV,
    "i420": cv2.COLOR_BGR2YUV_I420,
}


@pytest.fixture
def send(engine):
    def send(image, format="bgr"):
        name = f"image-{len(engine.files)}"
        engine.files[name] = image.tobytes()
        height = len(image) * 2 // 3 if format == "i420" else len(image)
        return {"file": name, "width": image.shape[1], "height": height, "format": format}

    return send


def bits(floats):
    if floats is None:
        return None
    floats = np.float32(floats).ravel()
    return np.where(np.isnan(floats), np.float32("nan"), floats).view(np.uint32).tolist()


def described(face):
    pose = face.pose
    return {
        "id": face.id,
        "pose": pose and bits([pose.yaw, pose.pitch, pose.roll, *pose.matrix.flat]),
        "measure_names": list(face.measures),
        "measures": bits(list(face.measures.values())),
        **{
            name: bits(getattr(face, name))
            for name in ("points", "box", "confidence", "expected_errors", "depths", "visibility")
        },
    }


def all_described(faces):
    assert faces
    return list(map(described, faces))


@pytest.mark.parametrize("format", ["bgr", *FROM_BGR])
def test_align_gives_pythons_bits_in_each_format(js, send, bundled, astronaut, format):
    image = cv2.cvtColor(astronaut, FROM_BGR[format]) if format in FROM_BGR else astronaut
    face = bundled.align(image, ASTRONAUT_BOX, format=format)
    assert face.confidence > 0.9
    assert js("align", "face68.scrm", send(image, format), ASTRONAUT_BOX) == described(face)


@pytest.mark.parametrize("copies", [1, 5])
def test_align_gives_pythons_bits_for_any_box(js, send, bundled, astronaut, copies):
    """A wide image is copied row by row, and a narrow one in bands."""
    astronaut = np.tile(astronaut[:301, :509], (1, copies, 1))
    random, image = np.random.default_rng(0), send(astronaut)
    for _ in range(20):
        centre = random.uniform(-0.2, 1.2, 2).clip(0, 1) * (509 * copies - 1, 300)
        side = 2 ** random.uniform(3, 10)
        box = np.r_[centre - side / 2, centre + side / 2].tolist()
        options = {
            "rotation": 90 * int(random.integers(4)),
            "mirrored": bool(random.integers(2)),
            "roll": random.uniform(-180, 180),
        }
        expected = described(bundled.align(astronaut, box, **options))
        assert js("align", "face68.scrm", image, box, options) == expected


def test_padded_rows(js, send, bundled, astronaut):
    image = send(astronaut) | {"width": 400, "stride": 512 * 3}
    expected = described(bundled.align(astronaut[:, :400], ASTRONAUT_BOX))
    assert js("align", "face68.scrm", image, ASTRONAUT_BOX) == expected


@pytest.mark.parametrize("kind", ["released", "gradients", "sift", "basift"])
def test_other_models(js, send, engine, astronaut, kind):
    features = {"gradients": 0, "sift": 1, "basift": 2}
    content = tiny_model(features[kind]) if kind in features else SMALL_MODEL.read_bytes()
    engine.files[kind] = content
    expected = described(scralign.Aligner(content).align(astronaut, ASTRONAUT_BOX))
    assert js("align", kind, send(astronaut), ASTRONAUT_BOX) == expected


def test_find(js, send, bundled, astronaut):
    pair = np.hstack([astronaut[:256], cv2.resize(astronaut, (256, 256))])
    assert len(bundled.find(pair)) == 2
    assert js("find", send(pair)) == all_described(bundled.find(pair))
    assert js("find", send(pair), {"minSize": 80}) == all_described(bundled.find(pair, 80))


@pytest.mark.parametrize("smooth", [True, False])
def test_track(js, send, bundled, astronaut, smooth):
    frames, tracker = film(astronaut, 32)[:10], scralign.Tracker(bundled, smooth=smooth)
    expected = [list(map(described, tracker.update(each, i / 30))) for i, each in enumerate(frames)]
    assert expected[-1]
    assert js("track", list(map(send, frames)), {"smooth": smooth}) == expected


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("rgba", {}),
        ("grey", {"size": 40}),
        ("yuyv", {"size": [20, 90], "mirrored": True}),
        ("i420", {"size": [96, 128], "template": "dlib"}),
        ("rgb", {"size": 64, "template": {"left_eye": [44, 24], 36: [16, 24]}, "mirrored": True}),
    ],
)
def test_crop(js, send, bundled, astronaut, format, options):
    image = cv2.cvtColor(np.pad(astronaut, ((0, 0), (600, 0), (0, 0))), FROM_BGR[format])
    (face,) = bundled.find(image, format=format)
    expected = scralign.crop(image, face, format=format, **options)
    cropped = js("cropOf", send(image, format), options)
    assert (cropped["height"], cropped["width"]) == expected.shape[:2]
    assert cropped["format"] == ("bgr" if format in ("i420", "yuyv") else format)
    assert cropped["data"] == expected.ravel().tolist()


def test_what_a_model_says_of_itself(js, send, engine, bundled, astronaut):
    facts, (face,) = js("facts", send(astronaut)), bundled.find(astronaut)
    assert (facts["pointCount"], facts["hasDetector"]) == (68, True)
    assert facts["metadata"] == bundled.metadata
    assert facts["parts"] == {name: bits(face[name]) for name in face._scheme.names}
    # Between them, the engines run both modules.
    targets = {"chromium": "wasm-relaxed", "webkit": "wasm-simd"}
    assert facts["kernelTarget"] == targets.get(engine.name, facts["kernelTarget"])


def test_it_exports_what_it_declares(js):
    declarations = (RUNTIME / "web/index.d.ts").read_text()
    declared = re.findall(r"^export (?:class|function) (\w+)", declarations, re.MULTILINE)
    assert sorted(js("exported")) == sorted(declared)


@pytest.fixture
def photo(engine, astronaut):
    engine.files["photo.png"] = cv2.imencode(".png", astronaut)[1].tobytes()
    return "/files/photo.png"


@in_browsers
def test_each_kind_of_source(js, photo, bundled, astronaut):
    found = js("sources", photo)
    assert {"image", "canvas", "offscreen", "bitmap", "imageData"} <= found.keys()
    assert found == dict.fromkeys(found, all_described(bundled.find(astronaut)))


@pytest.mark.parametrize("engine", ["chromium"], indirect=True)
def test_a_video(js, photo, bundled, astronaut):
    """Its frames have been through YUV."""
    (found,), (face,) = js("findInVideo", photo), bundled.find(astronaut)
    assert np.uint32(found["points"]).view(np.float32) == pytest.approx(face.points.ravel(), abs=2)


@in_browsers
def test_in_a_worker(js, send, bundled, astronaut):
    assert js("findInWorker", send(astronaut)) == all_described(bundled.find(astronaut))


def test_memory_stays_flat(js, send, portrait):
    sizes = js("memoryByRound", send(portrait, "grey"), 8)
    assert sizes[-1] <= max(sizes[:3])


REFUSALS = {
    "aligner.align(image, [8, 8, 56])": "InputError: the box .* must be 4 numbers",
    "aligner.align(image, ['8', 8, 56, 56])": 'InputError: each of the box .* not "8"',
    "aligner.align(image, [8, 8, NaN, 56])": "InputError: the box .* must be finite",
    "aligner.align(image, [40, 40, 20, 20])": r"InputError: .* not \(x, y, width, height\)",
    "aligner.align(image, box, { rotation: 45 })": "InputError: the rotation is 45",
    "aligner.align(image, box, { rotation: 2 ** 32 + 90 })": "InputError: the rotation must be",
    "aligner.find(image, { min_size: 40 })": 'InputError: .* minSize, not "min_size"',
    "aligner.find(image, 40)": "InputError: the options must be an object, not 40",
    "aligner.find('photo.jpg')": "InputError: the image must be",
    "aligner.find(null)": "InputError: the image must be",
    "aligner.find({ ...image, format: 'gray' })": 'InputError: the format .* not "gray"',
    "aligner.find({ ...image, format: undefined })": "InputError: 4096 bytes are too few",
    "aligner.find({ ...image, width: 16 })": "InputError: 4096 bytes are too many",
    "aligner.find({ ...image, width: 63.5 })": "InputError: the width must be a whole number",
    "aligner.find({ ...image, height: 2 ** 30 })": "InputError: the image is 64x1073741824",
    "aligner.find({ ...image, data: new Float32Array(4096) })": "InputError: .*Float32Array",
    "new Tracker(aligner).update(image)": "InputError: the time in seconds must be a number",
    "new Tracker(aligner, { maxFaces: 33 })": "InputError: .*33",
    "new Tracker(Promise.resolve(aligner))": "InputError: the aligner must be .*Promise",
    "{ const t = new Tracker(aligner); t.close(); t.close(); t.update(image, 0) }": (
        "InputError: the tracker is closed"
    ),
    "{ const a = await Aligner.load(await fetchFile('face68.scrm')); a.close(); a.find(image) }": (
        "InputError: the aligner is closed"
    ),
    "face.part('constructor')": "InputError: the model has no part .* left_eye",
    "crop(image, face, { size: 5000 })": "InputError: each side must be .* not 5000",
    "crop(image, face, { template: 'other' })": "InputError: the template must be one of arcface",
    "crop(image, face, { template: { 0: [1, 1], 99: [9, 9] } })": "InputError: .*99",
    "crop(image, structuredClone(face))": "ModelError: the face has no crop template",
    "Aligner.load(new Uint8Array(99))": "ModelError: .*not a",
    "Aligner.load((await fetchFile('face68.scrm')).subarray(0, 999))": "ModelError: ",
    "Aligner.load('/absent.scrm')": "ModelError: /absent.scrm: .*(ENOENT|404)",
    "Aligner.load()": "InputError: the model must be a URL or a file's bytes, not undefined",
    "new Aligner('face68.scrm')": "TypeError: use `await Aligner.load",
}


def test_bad_input_gets_a_clear_error(js):
    for expression, pattern in REFUSALS.items():
        assert re.match(pattern, js("errorOf", expression)), expression


@in_browsers
def test_a_source_without_pixels_is_refused(js):
    for source in ("new Image()", "document.createElement('video')"):
        assert "InputError: the image has no pixels" in js("errorOf", f"aligner.find({source})")
