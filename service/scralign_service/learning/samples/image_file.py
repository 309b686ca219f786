"""Square grey images in a file with no name, so that memory stays flat and a kill leaks nothing."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scralign_service.learning.arrays import Bytes, Indices


class ImageFile:
    """Once it is filled, any number of threads may read it."""

    def __init__(self, side: int, folder: Path | None) -> None:
        self.side, self.folder, self._count = side, folder, 0
        self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._hash = hashlib.sha256()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: Indices) -> Bytes:
        # Read and not mapped: mapped pages would count as the process's own memory.
        images = np.empty((len(rows), self.side, self.side), np.uint8)
        for row, image in zip(rows.tolist(), images, strict=True):
            os.preadv(self._file.fileno(), [image.data], row * image.size)
        return images

    def __iter__(self) -> Iterator[Bytes]:
        return (self[np.array([row])][0] for row in range(self._count))

    def append(self, image: Bytes) -> None:
        data = image.data.cast("B")
        self._hash.update(data)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise type(error)(
                error.errno, error.strerror, str(self.folder or tempfile.gettempdir())
            ) from None
        self._count += 1

    @property
    def digest(self) -> Bytes:
        return np.frombuffer(self._hash.digest(), np.uint8)
