"""Files as DeepLabCut, CVAT, labelme, Label Studio, YOLO, ImageJ, CelebA and SLEAP have them."""

import json
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scralign._client.packing import open_as_zip
from scralign._labels.reading import used_files
from scralign_service.learning.data import read_dataset
from scralign_service.learning.errors import DataError
from tests.data.exports import NAN, SHAPE, WRITERS, assert_points, problems_of, table
from tests.data.test_video import index_of, write_video

NAMES = ("head", "left", "right")
ONE = np.array([(12, 10), (48, 15), (30, 40)])
TWO = ONE + np.array((60, 50))


def cells(points, separator=","):
    return separator.join(f"{value:g}" for value in np.ravel(points))


def deeplabcut(rows, names=NAMES, animals=()):
    columns = [
        ("me", one, name, axis) for one in animals or [""] for name in names for axis in "xy"
    ]
    levels = zip(
        ("scorer", "individuals", "bodyparts", "coords"), zip(*columns, strict=True), strict=True
    )
    lines = [f"{level},,,{','.join(row)}" for level, row in levels if any(row)]
    return "\n".join([*lines, *(f"labeled-data,{name},{cells(points)}" for name, points in rows)])


def cvat_points(points, names=NAMES, flags=""):
    return "".join(
        f'<points label="{name}" points="{x},{y}" {flags}/>\n'
        for name, (x, y) in zip(names, points, strict=True)
    )


def cvat(shapes):
    image = f'<image id="0" name="a.jpg" width="120" height="100">\n{shapes}</image>'
    return f"<annotations><version>1.1</version>\n{image}</annotations>"


def labelme(*shapes, image="a.jpg"):
    keys = ("shape_type", "label", "points", "group_id")
    shapes = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    return json.dumps({"shapes": shapes, "imagePath": image}, default=np.ndarray.tolist)


def marks(points, group=None, names=NAMES):
    return [("point", name, [point], group) for name, point in zip(names, points, strict=True)]


def regions(points, **fields):
    return [
        {"id": f"{name}{x}", "type": "keypointlabels", "from_name": "kp", **fields}
        | {"original_width": 120, "original_height": 100}
        | {"value": {"x": x / 1.2, "y": y, "keypointlabels": [name]}}
        for name, (x, y) in zip(NAMES, points.tolist(), strict=True)
    ]


def task(*results, image="/data/upload/3/0a1b2c3d-a.jpg", **fields):
    return {"data": {"img": image}, "annotations": [{"result": each} for each in results]} | fields


def yolo(points, flag=" 2"):
    return "0 0.25 0.25 0.4 0.4 " + " ".join(f"{x / 120} {y / 100}{flag}" for x, y in points)


IMAGEJ = " ,Label,Area,X,Y\n" + "".join(
    f"{n},a.jpg:0001,0,{x},{y}\n" for n, (x, y) in enumerate(ONE)
)
CELEBA = f"1\nhead_x head_y left_x left_y right_x right_y\na.jpg {cells(ONE, '  ')}\n"
EXPORTS = {
    "deeplabcut": ("a.csv", deeplabcut([("v,a.jpg", ONE)])),
    "cvat": ("a.xml", cvat(f'<skeleton label="fly">{cvat_points(ONE)}</skeleton>')),
    "labelme": ("a.json", labelme(*marks(ONE))),
    "label-studio": ("a.json", json.dumps([task(regions(ONE))])),
    "yolo": ("a.txt", yolo(ONE)),
    "imagej": ("Results.csv", IMAGEJ),
    "celeba": ("list.txt", CELEBA),
}
each_tool = pytest.mark.parametrize("format", EXPORTS)


@each_tool
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_shape(make_folder, format, encoding):
    name, text = EXPORTS[format]
    root = make_folder({"a.jpg": None, name: text.replace("\n", "\r\n").encode(encoding)})
    for path in (root, root / name):
        assert_points(path, [ONE])
    dataset = read_dataset(root)
    assert dataset.formats == (format,)
    assert dataset.point_names == (None if format in ("yolo", "imagej") else NAMES)


@each_tool
@settings(max_examples=40)
@given(st.floats(0, 1), st.integers(0, 6), st.text('01-.,;e{}[]<>="\n x:', max_size=4))
def test_damage_is_reported_and_never_crashes(make_folder, format, where, length, inserted):
    name, text = EXPORTS[format]
    start = int(where * len(text))
    root = make_folder({"a.jpg": None, name: text[:start] + inserted + text[start + length :]})
    with suppress(DataError):
        for sample in read_dataset(root).samples:
            assert np.isfinite(sample.start_box).all()


def test_deeplabcuts_animals_are_shapes_and_its_videos_are_groups(make_folder):
    rows = [("v,img007.png", [ONE, TWO]), ("v,img912.png", [ONE * NAN, ONE + 20])]
    files = {
        "v/CollectedData_me.csv": deeplabcut(rows, animals=["m1", "m2"]),
        "v/CollectedData_you.csv": deeplabcut([("v,x.png", TWO[::-1])], NAMES[::-1]),
        "w/CollectedData_me.csv": deeplabcut([("w,img007.png", ONE)]),
        "w/machinelabels.csv": deeplabcut([("w,img007.png", ONE)]).replace(",y", ",likelihood", 1),
        **dict.fromkeys(["v/img007.png", "v/img912.png", "v/x.png", "w/img007.png"]),
    }
    root = make_folder({f"labeled-data/{name}": text for name, text in files.items()})
    assert_points(root, [ONE, TWO, ONE + 20, TWO, ONE])
    photos = [sample.photo for sample in read_dataset(root).samples]
    assert (len(set(photos[:4])), len(set(photos))) == (1, 2)


def test_cvats_flags_boxes_and_other_shapes(make_folder):
    skeleton = cvat_points(ONE[:2], NAMES[:2]) + cvat_points(ONE[2:], NAMES[2:], 'occluded="1"')
    skeleton += cvat_points([(5, 5)], ["tail"], 'outside="1"')
    shapes = f'<skeleton label="fly" group_id="1">{skeleton}</skeleton>'
    shapes += '<box label="fly" xtl="9" ytl="8" xbr="50" ybr="44" group_id="1"/>'
    shapes += '<polygon label="leaf" points="1,2;30,4;6,50"/>'
    dataset = read_dataset(make_folder({"images/a.jpg": None, "annotations.xml": cvat(shapes)}))
    [sample] = dataset.samples
    np.testing.assert_array_equal(sample.points, [*ONE, (NAN, NAN)])
    assert (sample.box, np.flatnonzero(sample.hidden).tolist()) == ((9, 8, 50, 44), [2])
    assert "not points: 1 polygon" in problems_of(dataset)


def test_cvats_lists_and_single_points(make_folder):
    shapes = f'<points label="fly" points="{";".join(map(cells, ONE))}"/>'
    shapes += cvat_points(TWO, flags='group_id="4"')
    assert_points(make_folder({"a.jpg": None, "a.xml": cvat(shapes)}), [ONE, TWO])


def test_tracks_of_cvat_and_sleap_are_on_the_videos_frames(make_folder):
    frames = ((1, ONE, ""), (4, TWO, ""), (5, TWO, 'outside="1"'))
    track = "".join(
        f'<skeleton frame="{frame}">{cvat_points(points, flags=flags)}</skeleton>'
        for frame, points, flags in frames
    )
    header = ",".join(f"{name}.{role}" for name in NAMES for role in ("x", "y", "score"))
    rows = [f"m1,{frame},0.9,{cells(np.c_[points, [1] * 3])}" for frame, points, _ in frames[:2]]
    for name, text in {
        "a.xml": f'<annotations><track id="0" label="fly">{track}</track></annotations>',
        "labels.v001.000_clip.analysis.csv": "\n".join(
            [f"track,frame_idx,instance.score,{header}", *rows]
        ),
    }.items():
        root = make_folder({name: text})
        write_video(root / "Clip.avi")
        assert_points(root, [ONE, TWO])
        assert list(map(index_of, read_dataset(root).samples)) == [1, 4]
        assert root / "Clip.avi" in used_files(root / name)


@pytest.mark.parametrize(
    ("track", "points"),
    [("Total", 2 * ONE + 9), ("Summe", 2 * ONE + 9), ("", 2 * ONE + 9), ("Average", ONE + 4.5)],
)
def test_a_total_row_is_not_one_of_sleaps_tracks(make_folder, track, points):
    header = ",".join(f"{name}.{axis}" for name in NAMES for axis in "xy")
    rows = [f"m1,1,{cells(ONE)}", f"m1,2,{cells(ONE + 9)}", f"{track},3,{cells(points)}"]
    root = make_folder({"clip.csv": "\n".join([f"track,frame_idx,{header}", *rows])})
    write_video(root / "clip.avi")
    dataset = read_dataset(root)
    assert [sample.frame for sample in dataset.samples] == [1, 2]
    assert [(each.kind, each.line) for each in dataset.problems] == [("total_row", 4)]


def test_labelme_shapes_are_told_apart_by_group_or_by_rectangle(make_folder):
    boxes = [("rectangle", "fly", [each.max(0) + 2, each.min(0) - 2]) for each in (ONE, TWO)]
    for shapes in ([*marks(ONE, 0), *marks(TWO, 1)], [*boxes, *marks(ONE), *marks(TWO)]):
        assert_points(root := make_folder({"a.jpg": None, "a.json": labelme(*shapes)}), [ONE, TWO])
    assert read_dataset(root).samples[0].box == (10, 8, 50, 42)
    with pytest.raises(DataError, match="'head' appears 2 times; group"):
        read_dataset(make_folder({"a.jpg": None, "a.json": labelme(*marks(ONE), *marks(TWO))}))


def test_labelme_points_are_matched_across_files_whatever_the_clicks_order(make_folder):
    whole = marks(SHAPE, names="edcba")
    files = {"a.json": labelme(*whole), "b.json": labelme(*whole[:0:-1], image="old name.jpg")}
    root = make_folder(files | {"a.jpg": None, "b.jpg": None})
    assert_points(root, [SHAPE, [(NAN, NAN), *SHAPE[1:]]])


def test_label_studios_parents_relations_and_unchecked_predictions(make_folder):
    box = regions(ONE)[0] | {"id": "r", "type": "rectanglelabels"}
    box["value"] = {"x": 55, "y": 55, "width": 40, "height": 40}
    links = [{"type": "relation", "from_id": each["id"], "to_id": "r"} for each in regions(TWO)]
    tasks = [
        task(regions(ONE + 9), [*regions(ONE, parentID="p"), *regions(TWO), box, *links]),
        task(image="/data/local-files/?d=b.jpg", predictions=[{"result": regions(ONE)}]),
    ]
    root = make_folder({"a.jpg": None, "b.jpg": None, "a.json": json.dumps(tasks)})
    assert_points(root, [ONE, TWO])
    assert "task 2: has no submitted annotation" in problems_of(read_dataset(root))


def test_yolos_yaml_gives_the_layout_and_the_names(make_folder):
    files = {
        "data.yaml": f"kpt_shape: [3, 2]\nnames: [fly]\nkpt_names:\n  0: {list(NAMES)}",
        "train/labels/1.txt": f"{yolo(ONE, '')}\n",
        "valid/labels/1.txt": f"{yolo(ONE + 2, '')}\n",
        "valid/labels/2.txt": "",
        **dict.fromkeys(["train/images/1.jpg", "valid/images/1.jpg", "valid/images/2.jpg"]),
    }
    root = make_folder(files)
    assert_points(root / "data.yaml", [ONE, ONE + 2])
    dataset = read_dataset(root)
    assert (dataset.point_names, dataset.samples[1].part) == (NAMES, "valid")
    np.testing.assert_allclose(dataset.samples[0].box, (6, 5, 54, 45))
    (root / "data.yaml").unlink()
    with pytest.raises(DataError, match=r"no \.yaml above it has a kpt_shape"):
        read_dataset(root)


def test_celeba_as_it_is_published(make_folder):
    def listing(points):
        return CELEBA.replace(cells(ONE, "  "), f"{cells(points, ' ')}\nb.jpg {cells(points, ' ')}")

    files = {
        "Anno/list_landmarks_celeba.txt": listing(TWO),
        "Anno/list_landmarks_align_celeba.txt": listing(ONE),
        "Anno/list_bbox_celeba.txt": "2\nimage_id x_1 y_1 width height\na.jpg  70 55 40 40\n",
        "Anno/list_attr_celeba.txt": "2\nA B C D E F\na.jpg 1 1 -1 1 1 1\n",
        "Eval/list_eval_partition.txt": "a.jpg 0\nb.jpg 2\n",
        **dict.fromkeys(f"Img/img_{kind}celeba/{a}.jpg" for kind in ("", "align_") for a in "ab"),
    }
    assert_points(root := make_folder(files), [ONE, ONE, TWO, TWO])
    first, second = read_dataset(root / "Anno/list_landmarks_celeba.txt").samples
    assert (first.image.parent.name, first.box) == ("img_celeba", (70, 55, 110, 95))
    assert (first.part, second.part) == ("train", "test")


UPLOADS = {
    **EXPORTS,
    **{name: (name, write([("a.jpg", SHAPE)])) for name, write in WRITERS.items()},
    "tsv": ("a.tsv", table([("a.jpg", SHAPE)]).replace(",", "\t")),
}


@pytest.mark.parametrize(("name", "text"), UPLOADS.values(), ids=UPLOADS)
def test_an_upload_holds_what_the_labels_need_and_no_more(make_folder, name, text):
    needed = {"a.jpg": None, "LICENSE": "CC0", name: text}
    root = make_folder(needed | {"head.jpg": None, "notes.txt": "mine", "app.json": "{}"})
    with open_as_zip(root / name) as archive:
        assert set(zipfile.ZipFile(archive).namelist()) == set(needed)
    assert (
        used_files(root) == sorted(read_dataset(root).files) == sorted(map(root.joinpath, needed))
    )


def test_labels_cannot_make_an_upload_take_other_files(make_folder):
    text = table([("a.jpg", SHAPE), ("../keys.pem", SHAPE)])
    root = make_folder({"set/a.jpg": None, "set/a.csv": text, "keys.pem": "secret"})
    assert [file.name for file in used_files(root / "set/a.csv")] == ["a.csv", "a.jpg"]


def test_an_ambiguous_name_stays_ambiguous_in_an_upload(make_folder):
    text = table([("a.jpg", SHAPE), ("x/a.jpg", SHAPE)])
    root = make_folder({"x/a.jpg": None, "y/a.jpg": None, "a.csv": text})
    assert root / "y/a.jpg" in used_files(root)


def test_packing_needs_only_a_bare_install(make_folder):
    script = (
        "import sys, pathlib\n"
        "sys.modules.update(dict.fromkeys(['cv2', 'PIL', 'av', 'scipy', 'scralign_service']))\n"
        "from scralign._client.packing import open_as_zip\n"
        "with open_as_zip(pathlib.Path(sys.argv[1])) as archive: print(len(archive.read()) > 0)"
    )
    root = make_folder({"a.jpg": None, "a.xml": WRITERS["a.xml"]([("a.jpg", SHAPE)])})
    assert subprocess.check_output([sys.executable, "-c", script, root / "a.xml"]) == b"True\n"


@pytest.mark.parametrize(
    ("case", "shapes", "names"),
    [
        ("dlc-two-animals", 2, ("head", "l", "r")),
        ("dlc-part-order", 2, ("head", "l", "r")),
        ("imagej", 1, None),
        ("tps-id-only", 1, None),
        ("celeba", 1, ("lefteye", "righteye", "nose")),
        ("yolo-pose", 1, None),
        ("cvat-xml", 2, None),
    ],
)
def test_real_exports(shared_data, case, shapes, names):
    dataset = read_dataset(shared_data.parent / "cases/labels" / case)
    assert (len(dataset.samples), dataset.point_names) == (shapes, names)
