import numpy as np

from scralign_service.learning.data import read_dataset, write_synthetic_faces


def test_the_seed_decides_every_byte(tmp_path):
    def contents(name, seed):
        write_synthetic_faces(tmp_path / name, 3, seed)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    assert contents("a", 1) == contents("b", 1) != contents("c", 2)


def test_points_follow_the_300w_order_and_the_drawing(tmp_path):
    write_synthetic_faces(tmp_path, 20, 0)
    dataset = read_dataset(tmp_path)
    assert (len({sample.photo for sample in dataset.samples}), dataset.point_count) == (20, 68)
    x, y = np.mean([sample.points for sample in dataset.samples], axis=0).T
    assert (np.diff(x[[0, 17, 36, 39, 27, 42, 45, 26, 16]]) > 0).all()
    assert (np.diff(y[[19, 37, 41, 30, 33, 51, 62, 66, 57, 8]]) > 0).all()
    for sample in dataset.samples:
        image = sample.read_image(grey=True)
        columns, rows = sample.points.round().astype(int).T
        brows, cheek = image[rows[17:27], columns[17:27]], image[rows[29], columns[41]]
        assert brows.mean() < 0.8 * cheek
        assert sample.box
