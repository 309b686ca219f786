"""What holds for every format."""

import re
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scralign_service.learning.data import check_dataset, read_dataset
from scralign_service.learning.errors import DataError
from tests.data.exports import (
    BOX,
    NAN,
    SHAPE,
    WRITERS,
    assert_points,
    problems_of,
    pts,
    pts_files,
)

FACES = [("a.jpg", SHAPE), ("b.jpg", SHAPE + 3)]
IMAGES = {"a.jpg": None, "b.jpg": None}
each_format = pytest.mark.parametrize("file", WRITERS)


@st.composite
def shapes(draw):
    point = st.tuples(st.floats(1, 118), st.floats(1, 98)) | st.just((NAN, NAN))
    return np.array([*SHAPE[:3], *draw(st.lists(point, max_size=20)), SHAPE[4]]).round(3)


@settings(max_examples=25)
@given(shapes(), st.sampled_from(["a", "Zoë 2", "顔.v1", "x&y"]))
def test_every_format_gives_the_same_points(make_folder, points, stem):
    # A second face has every point: imglab knows of a part only if some box has it.
    faces = [(f"{stem}.png", points), ("whole.png", np.nan_to_num(points, nan=40))]
    images = dict.fromkeys(image for image, _ in faces)
    for files in (pts_files(faces), *({file: write(faces)} for file, write in WRITERS.items())):
        samples = read_dataset(make_folder(images | files)).samples
        found = {sample.image.name: sample.points for sample in samples}
        for image, expected in faces:
            np.testing.assert_allclose(found[image], expected, atol=0.01)


def test_real_faces_give_the_same_points_in_every_format(shared_data, make_folder):
    source = shared_data / "faces/train/lfpw"
    # Cut down to the size that the writers state.
    faces = [
        (f"{number}.png", np.loadtxt(file, comments=("v", "n", "{", "}")) / 5 + 5)
        for number, file in enumerate(sorted(source.glob("*.pts"))[:10])
    ]
    for file, write in WRITERS.items():
        root = make_folder(dict.fromkeys(image for image, _ in faces) | {file: write(faces)})
        found = [sample.points for sample in read_dataset(root).samples]
        np.testing.assert_allclose(found, [points for _, points in faces], atol=0.01)


@each_format
def test_a_folder_a_file_and_a_zip_are_read_alike(make_folder, file):
    root = make_folder(IMAGES | {file: WRITERS[file](FACES)})
    with zipfile.ZipFile(root.with_suffix(".ZIP"), "w") as archive:
        archive.writestr("__MACOSX/wrapper/._" + file, b"\0\5\x16\7")
        for member in root.iterdir():
            archive.write(member, f"wrapper/{member.name}")
    for path in (root, root / file, root.with_suffix(".ZIP")):
        assert_points(path, [SHAPE, SHAPE + 3])
    expected = BOX if file in ("a.xml", "a.json", "a.txt") else None
    assert read_dataset(root).samples[0].box == expected


@each_format
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: ("\n" + text).replace("\n", " \r\n\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
    ],
)
def test_how_the_text_was_saved_changes_nothing(make_folder, file, save):
    text = WRITERS[file]([("Zoë.jpg", SHAPE)])
    assert_points(make_folder({"ZOE\u0308.JPG": None, file.upper(): save(text)}), [SHAPE])


@each_format
def test_one_bad_face_costs_no_other(make_folder, file):
    far = np.array([*SHAPE[:4], (900, 70)])
    faces = [*FACES, ("absent.jpg", SHAPE), ("broken.jpg", SHAPE), ("c.jpg", far)]
    root = make_folder(IMAGES | {"broken.jpg": "text", "c.jpg": None, file: WRITERS[file](faces)})
    dataset = read_dataset(root)
    assert (len(dataset.samples), dataset.skipped_faces) == (2, 3)
    errors = [each for each in dataset.problems if each.severity == "error"]
    assert {each.kind for each in errors} == {"missing_image", "unreadable_image", "outside_image"}
    assert all(each.file == file and each.line for each in errors)
    assert re.search("'absent.jpg' is not in.*|point 4 lies 780 pixels", problems_of(dataset))


@each_format
@settings(max_examples=40)
@given(st.floats(0, 1), st.integers(0, 6), st.text("01-.,;e{}[]<>='\"\n \0x:", max_size=4))
def test_damage_is_reported_and_never_crashes(make_folder, file, where, length, inserted):
    text = WRITERS[file](FACES)
    start = int(where * len(text))
    root = make_folder(IMAGES | {file: text[:start] + inserted + text[start + length :]})
    with suppress(DataError):
        dataset = read_dataset(root)
        assert len(dataset.samples) == 2 or dataset.problems
        for sample in dataset.samples:
            assert sample.points.shape == (dataset.point_count, 2)
            assert np.isfinite(sample.start_box).all()


@each_format
def test_no_name_leads_out_of_a_folder(make_folder, file):
    outside = make_folder({"a.jpg": None}) / "a.jpg"
    names = ("../a.jpg", r"..\a.jpg", "../inner/../a.jpg", str(outside), outside.as_uri())
    faces = [(name, SHAPE) for name in names]
    root = make_folder({"a.jpg": None, f"inner/{file}": WRITERS[file](faces)})
    report = check_dataset(root / "inner").report
    assert [each.kind for each in report.problems] == ["missing_image"] * len(names)


def test_the_same_face_in_two_formats_is_used_once(make_folder):
    files = IMAGES | {"a.xml": WRITERS["a.xml"](FACES), "a.pts": pts(SHAPE)}
    dataset = read_dataset(make_folder(files))
    assert (len(dataset.samples), dataset.skipped_faces) == (2, 1)
    assert "a.pts: is the same shape as a.xml, line 7" in problems_of(dataset)


def test_a_corrected_copy_is_not_taken_for_the_same_labels(make_folder):
    corrected = np.array([*SHAPE[:4], SHAPE[4] + 4])
    files = {"a.jpg": None, "a_1.pts": pts(SHAPE), "a_2.pts": pts(corrected)}
    dataset = read_dataset(make_folder(files))
    assert len(dataset.samples) == 2
    assert "up to 5.7 pixels apart; both are used" in problems_of(dataset)


@each_format
def test_a_point_just_outside_the_image_is_a_real_one(make_folder, file):
    points = np.array([*SHAPE[:4], (-3.5, -3.5), (-3.5, 103.5)])
    assert_points(make_folder(IMAGES | {file: WRITERS[file]([("a.jpg", points)])}), [points])
    assert_points(make_folder(IMAGES | {"a.pts": pts(points - 1)}), [points - 1])


@pytest.mark.parametrize("file", ["a.xml", "a.json"])
@pytest.mark.parametrize("point", [(0, 0), (-1, -1)])
def test_formats_with_a_mark_of_their_own_have_no_other(make_folder, file, point):
    points = np.array([*SHAPE, point])
    assert_points(make_folder(IMAGES | {file: WRITERS[file]([("a.jpg", points)])}), [points])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "image,x0,y0,x1,y1,x2,y2\n", "has a header, but no rows"),
        ("t.csv", b"PK\3\4\0\0\0\0\0\1", "is not text"),
        ("t.xml", "<annotation><object/></annotation>", "its root is <annotation>"),
        ("t.json", '{"regions": []}', "is not COCO keypoints, labelme or Label Studio JSON"),
        ("t.txt", "0 0.5 0.5 0.2 0.2\n", "YOLO's boxes but no keypoints"),
        ("t.csv", "label,x,y\ncat,1,2", "no Label names an image"),
        ("t.csv", "coords,x,y,x,y,x,y\na.jpg,1,2,30,4,5,60", "is DeepLabCut's"),
        ("t.xlsx", "PK", "save it as CSV"),
        ("t.slp", "HDF", "SLEAP"),
    ],
)
def test_a_file_in_no_known_format_is_named_with_the_cause(make_folder, name, text, cause):
    root = make_folder({"a.jpg": None, name: text})
    for path in (root, root / name):
        with pytest.raises(DataError, match=f"{name}.*{cause}"):
            read_dataset(path)


def test_other_files_are_named_and_left_alone(make_folder):
    others = {
        "package.json": '{"points": [1, 2]}',
        "Info.xml": '<!DOCTYPE plist SYSTEM "plist.dtd"><plist/>',
        "credits.csv": "image,author\na.jpg,Ada\n",
        "notes.txt": "taken in 2024",
    }
    dataset = read_dataset(make_folder({"a.jpg": None, "a.pts": pts(SHAPE), **others}))
    assert {(each.severity, each.file) for each in dataset.problems} == {
        ("note", name) for name in others
    }
