import numpy as np
import pytest

from scralign._images import write_image


@pytest.fixture
def make_folder(tmp_path):
    """Builds a data set from {name: text}; None stands for an image 120 wide and 100 high."""

    def make(files):
        root = tmp_path / "set"
        for name, text in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                write_image(path, np.zeros((100, 120), np.uint8))
            else:
                path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return root

    return make
