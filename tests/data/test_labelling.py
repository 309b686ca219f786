"""The labels that `scralign align` writes."""

import json
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from scralign import InputError
from scralign._cli.align import align
from scralign_service.learning.data import read_dataset
from tests.data.exports import encoded

app = typer.Typer()
app.command()(align)


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)


@pytest.fixture
def photos(make_folder, portrait):
    """Names that are easy to confuse, a phone's turned photo, and one with no face."""
    one, two = encoded(portrait, "PNG"), encoded(np.hstack([portrait, portrait[:, ::-1]]), "PNG")
    turned = encoded(np.rot90(portrait[:, :200]), "JPEG", 6)
    files = {"us.png": two, "us_1.png": one, "=Zoë & 'co'.png": one, "sub/phone.JPG": turned}
    return make_folder(files | {"sub/phone.png": one, "wall.jpg": None})


@pytest.mark.parametrize(
    ("output", "format"),
    [
        *((name, None) for name in ("labels", "a.xml", "a.json", "a.csv", "../out/a.xml", "a.tps")),
        *((None, "pts"), (None, "labelme"), ("a.xml", "cvat"), ("a.json", "label-studio")),
        *(("CollectedData_me.csv", None), ("a.txt", "wflw"), ("../yolo/data.yaml", None)),
    ],
)
def test_labels_read_back_to_the_same_points(photos, output, format):
    options = ["-o", photos / output] if output else []
    result = run(photos, *options, *["--format", format] * bool(format))
    records = [json.loads(line) for line in result.stdout.splitlines()]
    fitted = [(record["image"], face) for record in records for face in record["faces"]]
    dataset = read_dataset(photos / output if output and "." in output else photos)
    assert (result.exit_code, len(fitted), len(dataset.samples)) == (0, 6, 6)
    for image, face in fitted:
        content = Path(image).read_bytes()  # YOLO's images are copies
        own = [sample for sample in dataset.samples if sample.image.read_bytes() == content]
        sample = min(own, key=lambda each: np.abs(each.points - face["points"]).max())
        np.testing.assert_allclose(sample.points, face["points"], atol=0.01)
        assert sample.box is None or np.allclose(sample.box, face["box"], atol=0.51)


def test_dlib_reads_the_xml(photos):
    dlib = pytest.importorskip("dlib")
    run(photos / "sub/phone.JPG", "-o", photos / "a.xml")
    metadata = dlib.image_dataset_metadata.load_image_dataset_metadata(str(photos / "a.xml"))
    [image] = metadata.images
    assert dlib.load_grayscale_image(str(photos / image.filename)).shape == (200, 256)
    x, y = read_dataset(photos / "a.xml").samples[0].points.T
    theirs = [(point.x, point.y) for _, point in sorted(image.boxes[0].parts.items())]
    np.testing.assert_allclose(theirs, np.c_[y, 199 - x], atol=0.501)


def test_a_name_is_no_formula_in_a_spreadsheet(photos):
    run(photos, "-o", photos / "a.csv")
    assert "\n./=Zoë" in (photos / "a.csv").read_text(encoding="utf-8-sig")


def test_a_file_of_labels_is_replaced_only_when_asked(photos):
    (photos / "a.json").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        run(photos, "-o", photos / "a.json")
    assert (photos / "a.json").read_text() == "mine"
    run(photos / "us.png", "-o", photos / "a.json", "--force")
    assert len(read_dataset(photos / "a.json").samples) == 2


def test_only_photos_without_pts_files_are_labelled(photos):
    mine = [photos / name for name in ("US_7.PTS", "wall.pts")]
    for file in mine:
        file.write_text("mine")
    assert "us.png: skipped" in run(photos, "--format", "pts").stderr
    assert sorted(file.name for file in photos.glob("us*.pts")) == ["us_1.pts"]
    assert [file.read_text() for file in mine] == ["mine", "mine"]

    run(photos, "--format", "pts", "--force")
    assert [file.exists() for file in mine] == [False, True]
    assert len(read_dataset(photos).samples) == 6


@pytest.mark.parametrize(
    "options", [("--format", "coco"), ("-o", "a.md"), ("-o", "a.xml", "--format", "csv")]
)
def test_an_unclear_output_is_refused(photos, options, monkeypatch):
    monkeypatch.chdir(photos)
    with pytest.raises(InputError, match="--output"):
        run(photos, *options)
