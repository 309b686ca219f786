"""Annotated images, read from the formats in docs/data.md."""

from scralign_service.learning.data.dataset import Box, Dataset, NoAnnotationsError, Sample
from scralign_service.learning.data.reading import list_images, read_dataset
from scralign_service.learning.data.synthetic import write_synthetic_faces

__all__ = [
    "Box",
    "Dataset",
    "NoAnnotationsError",
    "Sample",
    "list_images",
    "read_dataset",
    "write_synthetic_faces",
]
