import zlib

import numpy as np
import pytest

from scralign._media.images import write_image


@pytest.fixture(scope="session")
def make_folder(tmp_path_factory):
    """Builds a new data set from {name: text}; None is an image 120 wide and 100 high."""

    def make(files):
        root = tmp_path_factory.mktemp("data") / "set"
        for name, text in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                noise = np.random.default_rng(zlib.crc32(name.encode()))
                write_image(path, noise.integers(0, 256, (100, 120), np.uint8))
            else:
                path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return root

    return make
