import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scralign_service.learning.data import read_dataset
from scralign_service.learning.errors import DataError

ROWS = "11.5 21\n61 21.25\n36 71\n"
CLEAN = f"version: 1\nn_points: 3\n{{\n{ROWS}}}\n"
POINTS = [[10.5, 20], [60, 20.25], [35, 70]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        ROWS,
        "\ufeff" + CLEAN,
        CLEAN.upper(),
        "Exported landmarks\n" + CLEAN,
        "# checked\n" + ROWS,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(".", ","),
        ROWS.replace(" ", ","),
        ROWS.replace(" ", ", "),
        ROWS.replace(" ", ";").replace(".", ","),
        ROWS.replace("11.5", "1.15e+01"),
    ],
)
def test_ordinary_variants_give_zero_based_points(make_folder, text):
    [sample] = read_dataset(make_folder({"a.jpg": None, "a.pts": text})).samples
    assert sample.points.tolist() == POINTS
    assert sample.points.dtype == np.float32
    assert (sample.box, sample.source) == (None, "a.pts")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no points"),
        (CLEAN.replace("61", "inf"), "line 5: 'inf' is not a finite number"),
        (CLEAN.replace("61", "1e999"), "line 5: .* beyond the limit"),
        (CLEAN.replace("36 71", "-1 -1"), "holds 2 labelled points"),
        (CLEAN.replace("36 71", "36 21"), "lie on one line"),
        (CLEAN.replace("36 71", "36 71 1"), "line 6: expected two numbers"),
        (CLEAN.replace("36 71\n", ""), "n_points is 3, but the file holds 2"),
        (CLEAN[:-4], "no closing brace"),
        (CLEAN + CLEAN, "line 8: .* follows the closing brace"),
        (ROWS.replace("11.5", "ll.5"), "line 1: 'll.5'"),
        ("0.1 0.2\n0.6 0.2\n0.3 0.7\n", "must be in pixels"),
        ("1 2\n30 40\n" * 1001, "limit of 2,000 points"),
    ],
    ids=range(12),
)
def test_errors_name_the_file_and_the_cause(make_folder, text, message):
    with pytest.raises(DataError, match=f"^sub/a.pts.*{message}"):
        read_dataset(make_folder({"sub/a.jpg": None, "sub/a.pts": text}))


@pytest.mark.parametrize(
    ("annotation", "images"),
    [
        ("a.PTS", ["A.JPG"]),
        ("a.jpg.pts", ["a.jpg", "a.png"]),
        ("a_2.pts", ["a.png"]),
        ("a_2.pts", ["a_2.png", "a.png"]),
        ("caf\u00e9.pts", ["cafe\u0301.jpg"]),
    ],
)
def test_finds_the_image(make_folder, annotation, images):
    root = make_folder({annotation: CLEAN, **dict.fromkeys(images)})
    assert read_dataset(root).samples[0].image == root / images[0]


@pytest.mark.parametrize(
    ("images", "message"), [(["b.jpg"], "no image"), (["a.jpg", "a.png"], "a.jpg or a.png")]
)
def test_refuses_an_absent_or_ambiguous_image(make_folder, images, message):
    with pytest.raises(DataError, match=message):
        read_dataset(make_folder({"a.pts": CLEAN, **dict.fromkeys(images)}))


@pytest.mark.parametrize("marker", ["0 0", "-1 -1", "-999.0 -999.0", "NaN NaN"])
def test_a_missing_point_is_never_a_position(make_folder, marker):
    [sample] = read_dataset(make_folder({"a.jpg": None, "a.pts": ROWS + marker})).samples
    np.testing.assert_array_equal(sample.points, [*POINTS, [np.nan, np.nan]])


def test_a_third_column_is_depth(make_folder):
    text = "11.5 21 -4\n61 21.25 0\n36 71 2.5\n"
    [sample] = read_dataset(make_folder({"a.jpg": None, "a.pts": text})).samples
    assert (sample.points.tolist(), sample.depths.tolist()) == (POINTS, [-4, 0, 2.5])
    [flat] = read_dataset(make_folder({"a.jpg": None, "a.pts": ROWS.replace("\n", " 0\n")})).samples
    assert (flat.depths, flat.hidden) == (None, None)
    with pytest.raises(DataError, match="third column holds flags"):
        read_dataset(make_folder({"a.jpg": None, "a.pts": ROWS.replace("\n", " 1\n")}))


@settings(max_examples=60)
@given(st.integers(0, len(CLEAN)), st.integers(0, 4), st.text("01-.,;e{}\n \x00x", max_size=4))
def test_a_damaged_file_is_refused_or_still_whole(make_folder, start, length, inserted):
    text = CLEAN[:start] + inserted + CLEAN[start + length :]
    try:
        [sample] = read_dataset(make_folder({"a.jpg": None, "a.pts": text})).samples
    except DataError:
        return
    assert sample.points.shape == (3, 2)
    assert np.isfinite(sample.points).all()
