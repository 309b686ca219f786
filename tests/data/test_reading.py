import pytest

from scralign_service.learning.data import NoAnnotationsError, list_images, read_dataset
from scralign_service.learning.errors import DataError

PTS = "11 21\n61 21\n36 71\n"


def faces(*stems):
    return {stem + end: text for stem in stems for end, text in ((".jpg", None), (".pts", PTS))}


def test_nested_folders_are_sorted_and_litter_is_skipped(make_folder):
    litter = dict.fromkeys(["__MACOSX/a/x.pts", "._z.pts", "._z.jpg", ".DS_Store"], b"\x00\xff")
    root = make_folder({**faces("z", "b/c/y", "a/x"), **litter, "spare.png": None})
    (root / "a/loop").symlink_to(root)
    dataset = read_dataset(root)
    assert [sample.source for sample in dataset.samples] == ["a/x.pts", "b/c/y.pts", "z.pts"]
    assert dataset.unannotated == (root / "spare.png",)
    assert (dataset.point_count, dataset.licence) == (3, None)
    assert [image.name for image in list_images(root)] == ["x.jpg", "y.jpg", "spare.png", "z.jpg"]


@pytest.mark.parametrize(
    ("stems", "photos"),
    [
        (["123_1", "123_2", "124_1"], 2),
        (["image_0001", "image_0002", "IMG_1", "IMG_2", "frame_12", "frame_13"], 6),
        (["2024_001", "2024_002"], 2),
        (["a/1_1", "b/1_1"], 2),
        ([f"20240131_{shot}" for shot in range(1, 31)], 30),
    ],
)
def test_only_faces_of_one_photo_share_a_key(make_folder, stems, photos):
    samples = read_dataset(make_folder(faces(*stems))).samples
    assert len({sample.photo for sample in samples}) == photos


def test_faces_in_one_image_share_a_key(make_folder):
    first, second = read_dataset(
        make_folder({"us.jpg": None, "us_1.pts": PTS, "us_2.pts": PTS})
    ).samples
    assert first.photo == second.photo


@pytest.mark.parametrize("name", ["LICENSE", "Licence.txt", "license.md"])
def test_licence(make_folder, name):
    assert read_dataset(make_folder({**faces("a"), name: "CC BY 4.0\n"})).licence == "CC BY 4.0"


def test_an_oversized_file_is_refused(make_folder):
    with pytest.raises(DataError, match="LICENSE: is larger than the limit"):
        read_dataset(make_folder({**faces("a"), "LICENSE": "x" * 70_000}))


def test_mixed_point_counts_blame_the_odd_one(make_folder):
    with pytest.raises(DataError, match=r"^a.pts: has 4 points, but b.pts has 3"):
        read_dataset(make_folder({**faces("a", "b", "c"), "a.pts": PTS + "5 6"}))


def test_paths_that_hold_no_data_set(make_folder):
    root = make_folder({"a.jpg": None, "notes/a.txt": ""})
    with pytest.raises(NoAnnotationsError, match="1 are images"):
        read_dataset(root)
    with pytest.raises(DataError, match="no such file or folder"):
        read_dataset(root / "absent")
    with pytest.raises(DataError, match=r"a folder or a \.tps file"):
        read_dataset(root / "a.jpg")
    with pytest.raises(DataError, match="no image"):
        list_images(root / "notes")


def test_a_damaged_image_is_named_without_its_folder(make_folder):
    [sample] = read_dataset(make_folder({"a.pts": PTS, "a.jpg": "not a photo"})).samples
    with pytest.raises(DataError, match=r"^a.pts: a.jpg: is damaged"):
        sample.read_image()


def test_real_faces(shared_data):
    dataset = read_dataset(shared_data / "faces/test-common")
    assert (len(dataset.samples), dataset.point_count) == (554, 68)
    assert all(sample.box for sample in dataset.samples)
