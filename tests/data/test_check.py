"""`scralign dataset check`, and what `train` and `evaluate` say of faulty data."""

import json
import shutil

import cv2
import numpy as np
import pytest

from scralign._media.drawing import AMBER, GREEN
from scralign_service.learning.data import check_dataset, read_dataset
from scralign_service.learning.data.outliers import find_outliers
from scralign_service.learning.errors import DataError
from scralign_service.learning.face_scheme import FACE_68
from tests.data.exports import SHAPE, pts
from tests.support.model_fixtures import run_scralign

FAULTS = {
    "face_00000.pts": "missing_image",
    "face_00001.pts": "unreadable_image",
    "face_00002.pts": "point_count",
    "face_00003.pts": "outside_image",
    "face_00004.pts": "malformed",
    "face_00005.pts": "mirrored",
    "face_00006.pts": "swapped",
    "face_00007_1.pts": "duplicate",
}


@pytest.fixture(scope="module")
def faulty(drawn_folder, drawn_faces, tmp_path_factory):
    root = tmp_path_factory.mktemp("faulty")
    for file in sorted(drawn_folder.glob("face_*"))[:80]:
        shutil.copy(file, root)
    shapes = [sample.points for sample in drawn_faces.samples]
    (root / "face_00000.jpg").unlink()
    (root / "face_00001.jpg").write_bytes((root / "face_00001.jpg").read_bytes()[:900])
    changed = {
        "2": pts(shapes[2][:67]),
        "3": pts(shapes[3] + 400),
        "4": pts(shapes[4]).replace("{\n", "{\noops\n"),
        "5": pts(shapes[5][FACE_68.mirror_order(68)]),
        "6": pts(shapes[6][[{36: 45, 45: 36}.get(point, point) for point in range(68)]]),
        "7_1": pts(shapes[7]),
    }
    for name, text in changed.items():
        (root / f"face_0000{name}.pts").write_text(text)
    return root


def test_all_problems_are_reported_at_once(faulty):
    steps = []
    report, sheet = check_dataset(faulty, steps.append)
    assert {problem.file: problem.kind for problem in report.problems} == FAULTS
    assert (report.faces, report.skipped_faces, report.errors, report.warnings) == (35, 6, 5, 3)
    assert (report.images, report.points, report.refusal()) == (39, 68, None)
    assert "face_00004.pts, line 4: expected two numbers" in str(report.problems[4])
    assert report.problems[6].message == "points 36 and 45 seem to be swapped"
    assert steps == sorted(steps)
    assert steps[-1] == pytest.approx(1)

    pixels = cv2.imdecode(np.frombuffer(sheet, np.uint8), cv2.IMREAD_COLOR).astype(int)
    for column, colour in enumerate((AMBER, AMBER, GREEN, GREEN)):
        tile = pixels[:460, 480 * column : 480 * (column + 1)]
        assert (np.abs(tile - colour).max(-1) < 50).sum() > 500


def test_the_command(faulty, drawn_folder, tmp_path):
    result = run_scralign("dataset", "check", faulty, "--json", cwd=tmp_path)
    report = json.loads(result.stdout)
    assert (result.returncode, report["faces"], len(report["problems"])) == (0, 35, len(FAULTS))
    assert (report["sheet"], list(tmp_path.iterdir())) == (None, [])

    strict = run_scralign("dataset", "check", faulty, "--strict", cwd=tmp_path)
    assert (strict.returncode, strict.stderr.count("error")) == (1, 0)
    assert all(file in strict.stdout for file in FAULTS)
    assert cv2.imread(tmp_path / "contact-sheet.jpg").shape == (1440, 1920, 3)

    photo = shutil.copy(drawn_folder / "face_00000.jpg", tmp_path)
    refused = run_scralign("dataset", "check", drawn_folder, "--sheet", photo)
    assert "0 errors, 0 warnings" in refused.stdout
    assert "is not a contact sheet" in refused.stderr
    assert cv2.imread(photo).shape == (160, 160, 3)


def test_training_and_evaluation_name_what_they_leave_out(faulty, tmp_path):
    model = tmp_path / "m.scrm"
    quick = ("--preset", "quick", "--set", "effort=0.15")
    refused = run_scralign("train", faulty, "-o", model, *quick, "--strict")
    assert (refused.returncode, model.exists()) == (1, False)

    trained = run_scralign("train", faulty, "-o", model, *quick)
    evaluated = run_scralign("evaluate", model, faulty, "--json")
    for result, report in (
        (trained, (tmp_path / "m.report.json").read_text()),
        (evaluated, evaluated.stdout),
    ):
        assert all(file in result.stderr for file in FAULTS)
        assert json.loads(report)["skipped_faces"] == 6
        assert {problem["file"] for problem in json.loads(report)["problems"]} == set(FAULTS)


def test_no_usable_face_is_a_refusal(make_folder):
    report, sheet = check_dataset(make_folder({"a.pts": pts(SHAPE)}))
    assert (report.faces, sheet) == (0, None)
    assert report.refusal().startswith("a.pts: there is no image")


def test_images_alone_are_checked_too(make_folder):
    assert check_dataset(make_folder({"a.jpg": None})).report.refusal() is None
    report = check_dataset(make_folder({"a.jpg": None, "b.png": "text"})).report
    assert report.refusal().startswith("b.png: is damaged")
    with pytest.raises(DataError, match="no image"):
        check_dataset(make_folder({"notes.txt": "hello"}))


def test_names_cannot_drive_a_terminal(make_folder):
    [problem] = check_dataset(make_folder({"\x1b[2J.pts": pts(SHAPE)})).report.problems
    assert problem.file == r"\x1b[2J.pts"


def test_odd_shapes_are_found_among_real_ones_with_missing_points(shared_data):
    shapes = [each.points.copy() for each in read_dataset(shared_data / "wings").samples]
    for index, shape in enumerate(shapes):
        shape[6 + index % 6] = np.nan
    assert not list(find_outliers(shapes))
    shapes[1][:, 1] *= -1
    shapes[2][[0, 4]] = shapes[2][[4, 0]]
    shapes[3][2] += 200
    found = [(index, kind) for index, kind, _ in find_outliers(shapes)]
    assert found == [(1, "mirrored"), (2, "swapped"), (3, "unusual")]
