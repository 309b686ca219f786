"""CSV, and WFLW's lists."""

import numpy as np
import pytest

from scralign_service.learning.data import read_dataset
from scralign_service.learning.errors import DataError
from tests.data.exports import NAN, SHAPE, assert_points, encoded, table, wflw

POINTS = [(20.5, 20), (80, 22), (50, 50), (30, 75)]
VALUES = "20.5,20,80,22,50,50,30,75"
CLEAN = f"image,x0,y0,x1,y1,x2,y2,x3,y3\na.jpg,{VALUES}\n"


def with_header(pattern, names=range(4)):
    header = ",".join(pattern.format(axis=axis, name=name) for name in names for axis in "xy")
    return f"filename,{header}\na.jpg,{VALUES}\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";").replace("20.5", "20,5"),
        "Landmarks, x and y\n,,,\n" + CLEAN + ",,,,\n",
        CLEAN.replace("a.jpg", "a"),
        CLEAN.replace("a.jpg", r'"D:\My photos, 2024\a.jpg"'),
        "," + CLEAN.replace("a.jpg", "0,a.jpg"),
        CLEAN.replace("image", ""),
        with_header("{axis}_{name}", range(1, 5)),
        with_header("part_{name}_{axis}"),
        with_header("landmark_{axis}_{name} (px)"),
        with_header("face_{axis}{name}"),
        with_header("{name}.{axis}", ["left eye", "right eye", "nose", "chin"]),
        with_header("{axis}"),
        f"image,width,height,x,y,x.1,y.1,x.2,y.2,x.3,y.3\na.jpg,120,100,{VALUES}",
        "x0,x1,x2,x3,y0,y1,y2,y3,path\n20.5,80,50,30,20,22,50,75,a.jpg",
        "id,x1,x10,x2,x3,y1,y10,y2,y3\na,20.5,30,80,50,20,75,22,50",
        "file,aY,aX,bY,bX,cY,cX,dY,dX\na.jpg,20,20.5,22,80,50,50,75,30",
    ],
)
def test_ordinary_tables(make_folder, text):
    assert_points(make_folder({"a.jpg": None, "a.csv": text}), [POINTS])


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("left,top,right,bottom", "15,14,86,84"),
        ("width,height,xmin,ymin,xmax,ymax", "120,100,15,14,86,84"),
        ("x_min,y_min,x_max,y_max", "15,14,86,84"),
        ("x,y,w,h", "15,14,71,70"),
        ("bbox_x,bbox_y,bbox_width,bbox_height", "15,14,71,70"),
        ("box_x1,box_y1,box_x2,box_y2", "15,14,86,84"),
        ("x1,y1,x2,y2", "15,14,86,84"),
    ],
)
def test_a_box_is_not_taken_for_points(make_folder, header, cells):
    text = with_header("p{name}_{axis}").replace("filename", f"image,{header}")
    root = make_folder({"a.jpg": None, "a.csv": text.replace("a.jpg", f"a.jpg,{cells}")})
    assert_points(root, [POINTS])
    assert read_dataset(root).samples[0].box == (15, 14, 86, 84)


@pytest.mark.parametrize("cells", [",", "50,", "-1,-1", "0,0", "NA,NA", "nan,nan", "#N/A,#N/A"])
def test_missing_points(make_folder, cells):
    root = make_folder({"a.jpg": None, "a.csv": CLEAN.replace("50,50", cells)})
    assert_points(root, [[*POINTS[:2], (NAN, NAN), POINTS[3]]])


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("v{}", "2,2,1,2"),
        ("v{}", "1,1,0,1"),
        ("visibility_{}", "0.9,1,0.2,0.5"),
        ("visible_{}", "TRUE,,FALSE,yes"),
        ("{}_occluded", "0,0,1,0"),
    ],
)
def test_visibility_columns(make_folder, header, flags):
    text = CLEAN.replace("image", ",".join(map(header.format, range(4))) + ",image")
    root = make_folder({"a.jpg": None, "a.csv": text.replace("a.jpg", f"{flags},a.jpg")})
    assert_points(root, [POINTS])
    assert read_dataset(root).samples[0].hidden.tolist() == [False, False, True, False]


def test_depths_and_flags_follow_their_points(make_folder):
    text = "image,x2,y2,z2,v2,x0,y0,z0,v0,x1,y1,z1,v1,x3,y3,z3,v3\n"
    text += "a.jpg,50,50,-7,1,20.5,20,1,2,80,22,2,2,30,75,4,0"
    [sample] = read_dataset(make_folder({"a.jpg": None, "a.csv": text})).samples
    np.testing.assert_array_equal(sample.points, [*POINTS[:3], (NAN, NAN)])
    np.testing.assert_array_equal(sample.depths, [1, 2, -7, NAN])
    assert sample.hidden.tolist() == [False, False, True, False]


def test_a_table_longer_than_what_is_read_at_once(make_folder):
    text = CLEAN.replace("\n", "\n" + ",,,\n" * 60_000, 1).replace("a.jpg", "Zoë.jpg")
    root = make_folder({"Zoë.jpg": None, "a.csv": text.encode("cp1252")})
    assert read_dataset(root).samples[0].source == "a.csv, line 60002"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a.jpg,{VALUES}", "line 1: has no header that says which numbers are x and y"),
        ("image,box_x,roi_x,crop_x\na.jpg,1,2,3", "line 1: .* fewer than 3 points"),
        (CLEAN.replace("y2", "z2"), "line 1: .* 'x2' has no y column"),
        (CLEAN.replace("x2", "x1"), "line 1: .* more than one x column"),
        (CLEAN.replace("image,", "").replace("a.jpg,", ""), "no column names the image"),
        (CLEAN.replace("20.5", "20,5"), "line 2: has 10 fields.*decimal commas"),
        (CLEAN.replace(",75", ""), "line 2: has 8 fields, but the header has 9"),
        (CLEAN.replace("80", "8O"), "line 2: x1: '8O' is not a finite number"),
        (CLEAN.replace("20.5", '"1,020"'), "line 2: '1,020' may hold a thousands separator"),
    ],
)
def test_a_doubtful_table_is_not_guessed_at(make_folder, text, message):
    with pytest.raises(DataError, match=f"^a.csv.*{message}"):
        read_dataset(make_folder({"a.jpg": None, "a.csv": text}))


@pytest.mark.parametrize(
    "cells", ["1,020.5;20;1,080;22", "1.020,5;20;1.080;22", "1 020,5;20;1\u00a0080;22"]
)
def test_thousands_separators_that_the_table_explains(make_folder, cells):
    text = f"image;x0;y0;x1;y1;x2;y2\na.png;{cells};990;50"
    root = make_folder({"a.png": encoded(np.zeros((60, 1100), np.uint8), "PNG"), "a.csv": text})
    assert_points(root, [[(1020.5, 20), (1080, 22), (990, 50)]])


def test_columns_for_the_video_and_the_part(make_folder):
    header, *rows = table([(f"{name}.jpg", SHAPE) for name in "abc"]).splitlines()
    cells = ("one,train", "one,train", "two,Test")
    text = "\n".join([f"{header},video,split", *map(",".join, zip(rows, cells, strict=True))])
    root = make_folder({"a.jpg": None, "b.jpg": None, "c.jpg": None, "a.csv": text})
    a, b, c = read_dataset(root).samples
    assert a.photo == b.photo != c.photo
    assert (a.part, c.part) == ("train", "test")


def test_wflw_as_it_is_published(make_folder):
    points = np.random.default_rng(0).uniform(20, 80, (98, 2))
    line = wflw([("2 Parade/a b.jpg", points)])
    lists = "WFLW_annotations/list_98pt_rect_attr_train_test/list_98pt_rect_attr_"
    subset = " ".join(line.split()[:196]) + " 1--Hands/b.jpg"
    root = make_folder(
        {
            "WFLW_images/2 Parade/a b.jpg": None,
            "WFLW_images/1--Hands/b.jpg": None,
            f"{lists}train.txt": line,
            f"{lists}test.txt": wflw([("1--Hands/b.jpg", points)]),
            "WFLW_annotations/list_98pt_test/list_98pt_test_blur.txt": subset,
        }
    )
    assert_points(root / f"{lists}train.txt", [points])
    dataset = read_dataset(root)
    assert [(sample.part, bool(sample.box)) for sample in dataset.samples] == [
        ("test", True),
        ("train", True),
    ]
    assert [problem.kind for problem in dataset.problems] == ["duplicate"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(" 0 1 0 0 0 1", "", "has 14 numbers"), ("72.000000", "72.O", "'72.O' is not a finite")],
)
def test_a_faulty_wflw_line_is_named(make_folder, old, new, message):
    text = "Faces of 2024\n" + wflw([("a.jpg", SHAPE)]).replace(old, new)
    with pytest.raises(DataError, match=f"^a.txt, line 2: {message}"):
        read_dataset(make_folder({"a.jpg": None, "a.txt": text}))
