"""Annotated images, read from the formats in docs/reference/formats.md."""

from scralign._labels.annotation import Box
from scralign._labels.problems import Problem
from scralign_service.learning.data.check import Checked, DatasetReport, check_dataset, omissions
from scralign_service.learning.data.converting import convert_dataset
from scralign_service.learning.data.dataset import Dataset, NoAnnotationsError, Sample
from scralign_service.learning.data.reading import list_images, read_dataset
from scralign_service.learning.data.synthetic import write_synthetic_faces

__all__ = [
    "Box",
    "Checked",
    "Dataset",
    "DatasetReport",
    "NoAnnotationsError",
    "Problem",
    "Sample",
    "check_dataset",
    "convert_dataset",
    "list_images",
    "omissions",
    "read_dataset",
    "write_synthetic_faces",
]
