import pytest

from scralign_service.learning.data import read_dataset
from scralign_service.learning.errors import DataError

RECORD = "LM=3\n10.5 80.\n60. 80.\n35. 30.\nIMAGE=a.jpg\nID=0\n"
POINTS = [[10.5, 20], [60, 20], [35, 70]]


@pytest.mark.parametrize(
    "text",
    [
        RECORD,
        RECORD.lower(),
        RECORD.replace("IMAGE=a.jpg\nID=0", "ID=a"),
        "Wings of 2024\n" + RECORD,
        RECORD.replace("=", " = "),
        RECORD.replace("10.5", "10,5"),
        RECORD + "SCALE=0.0031\nCOMMENT=left wing\n",
        RECORD.replace("a.jpg", r"C:\Users\me\wings\A.JPG"),
        RECORD.replace("a.jpg", "/home/me/a.jpg"),
        RECORD.replace("LM=3\n10.5 80.", "LM=1\n10.5 80.\nCURVES=1\nPOINTS=2"),
    ],
)
def test_y_is_measured_from_the_bottom_edge(make_folder, text):
    root = make_folder({"a.jpg": None, "w.tps": text})
    for path in (root, root / "w.tps"):
        [sample] = read_dataset(path).samples
        assert sample.points.tolist() == POINTS
        assert (sample.image, sample.source) == (
            root / "a.jpg",
            f"w.tps, line {1 + ('Wings' in text)}",
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Wings", "no record"),
        ("\n" + RECORD.replace("60. 80.\n", ""), "line 2: declares 3 points, but holds 2"),
        (RECORD.replace("60. 80.", "6O 80"), "line 3: '6O'"),
        (RECORD.replace("LM=", "LM3="), "expected three numbers"),
        (RECORD.replace("LM=3\n", ""), "before the first LM="),
        (RECORD + "IMAGE=a.jpg", "second IMAGE="),
        (RECORD.partition("IMAGE")[0], "no IMAGE="),
        (RECORD.replace("a.jpg", "b.jpg"), "'b.jpg' is not in the data set"),
        (RECORD.replace("80.", "800."), "outside a.jpg"),
        ("LM=0\nIMAGE=a.jpg", "not digitised yet"),
    ],
)
def test_errors_name_the_file_and_the_cause(make_folder, text, message):
    with pytest.raises(DataError, match=f"^w.tps.*{message}"):
        read_dataset(make_folder({"a.jpg": None, "w.tps": text}))


def test_images_may_be_in_a_sibling_folder(make_folder):
    text = RECORD.replace("a.jpg", r"..\Images\a.jpg")
    root = make_folder({"images/a.jpg": None, "marks/w.tps": text})
    assert read_dataset(root).samples[0].image == root / "images/a.jpg"


def test_wing_landmarks_lie_on_the_dark_veins(shared_data):
    dataset = read_dataset(shared_data / "wings")
    assert (len(dataset.samples), dataset.point_count) == (58, 12)
    on_points = mirrored = 0.0
    for sample in dataset.samples:
        image = sample.read_image(grey=True)
        x, y = sample.points.round().astype(int).T
        on_points += image[y, x].mean()
        mirrored += image[-y, x].mean()
    assert on_points < 0.85 * mirrored
