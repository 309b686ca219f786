import numpy as np
import pytest

from scralign_service.learning.data import read_dataset
from scralign_service.learning.errors import DataError
from tests.data.exports import NAN, SHAPE, assert_points, imglab, problems_of

CLEAN = imglab([("a.jpg", SHAPE)])
TWELVE = np.array([(20 + 5 * n, 20 + n * n % 60) for n in range(12)])


@pytest.mark.parametrize("name", ["{}", "{:02}", "{:03}", "p{}", "point_{}"])
def test_parts_are_in_numeric_order(make_folder, name):
    root = make_folder({"a.jpg": None, "a.xml": imglab([("a.jpg", TWELVE)], name)})
    assert_points(root, [TWELVE])
    assert read_dataset(root).point_names is None


def test_padded_and_unpadded_names_are_the_same_parts(make_folder):
    text = imglab([("a.jpg", SHAPE), ("b.jpg", SHAPE)]).replace("name='0", "name='", 5)
    assert_points(make_folder({"a.jpg": None, "b.jpg": None, "a.xml": text}), [SHAPE, SHAPE])


def test_ignored_and_partless_boxes_are_counted_and_named(make_folder):
    boxes = "<box top='1' left='1' width='9' height='9'/>\n"
    boxes += "<box top='1' left='1' width='9' height='9' ignore='1'><part name='0'/></box>\n"
    text = CLEAN.replace("  </image>", boxes + "</image>")
    dataset = read_dataset(make_folder({"a.jpg": None, "a.xml": text}))
    assert (len(dataset.samples), dataset.skipped_faces) == (1, 2)
    assert problems_of(dataset).splitlines() == [
        "note: a.xml, line 14: the box has no parts",
        "note: a.xml, line 15: the box is marked as ignored",
    ]


def test_dlibs_mark_for_an_absent_part(make_folder):
    text = CLEAN.replace("x='50' y='50'", "x='2147483647' y='2147483647'")
    expected = [*SHAPE[:2], (NAN, NAN), *SHAPE[3:]]
    assert_points(make_folder({"a.jpg": None, "a.xml": text}), [expected])


@pytest.mark.parametrize(
    ("odd", "message"),
    [(np.r_[TWELVE, [(50, 50)]], "any other shape has '12'"), (TWELVE[:5], "first 5 of 12")],
)
def test_a_box_of_another_scheme_is_left_out(make_folder, odd, message):
    faces = [*((f"{name}.jpg", TWELVE) for name in "abcd"), ("e.jpg", odd)]
    files = dict.fromkeys(image for image, _ in faces) | {"a.xml": imglab(faces)}
    dataset = read_dataset(make_folder(files))
    assert (len(dataset.samples), dataset.point_count) == (4, 12)
    assert message in problems_of(dataset)


BOMB = "<!DOCTYPE d [<!ENTITY a0 'ha'>{}]>\n<dataset>&a9;</dataset>".format(
    "".join(f"<!ENTITY a{n + 1} '{f'&a{n};' * 10}'>" for n in range(9))
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "declares an XML entity"),
        ("<!DOCTYPE d [<!ENTITY e SYSTEM 'a.jpg'>]><dataset>&e;</dataset>", "XML entity"),
        ("<dataset>" + "<a>" * 100, "nested over the limit"),
        (CLEAN[:-40], "line 1.: is not well-formed"),
        (CLEAN.replace("x='50'", "x='5o'"), "line 10: x: '5o' is not a finite number"),
        (CLEAN.replace("x='50'", ""), "line 10: the attribute 'x' is missing"),
        (CLEAN.replace("name='02'", "name='1'"), "line 10: the part '1' appears twice"),
        (CLEAN.replace(".jpg'", ".jpg' width='240' height='200'"), "240x200, but a.jpg is 120x100"),
    ],
    ids=range(8),
)
def test_refusals_name_the_cause(make_folder, text, message):
    with pytest.raises(DataError, match=f"^a.xml.*{message}"):
        read_dataset(make_folder({"a.jpg": None, "a.xml": text}))


def test_a_file_that_dlib_wrote(make_folder):
    dlib = pytest.importorskip("dlib")
    metadata = dlib.image_dataset_metadata
    box, image, dataset = metadata.box(), metadata.image(), metadata.dataset()
    box.rect = dlib.rectangle(15, 14, 86, 84)
    for name, (x, y) in enumerate(TWELVE.tolist()):
        box.parts[str(name)] = dlib.point(x, y)
    image.filename = "Zoë & co.jpg"
    image.boxes.append(box)
    dataset.images.append(image)
    root = make_folder({image.filename: None})
    metadata.save_image_dataset_metadata(dataset, str(root / "a.xml"))
    assert_points(root, [TWELVE])
    assert read_dataset(root).samples[0].box == (15, 14, 86, 84)
