"""Reads an unpacked upload as training will, so that a broken one is refused at once."""

from dataclasses import dataclass
from pathlib import Path

from scralign_service.learning.data import NoAnnotationsError, list_images, read_dataset
from scralign_service.learning.data.dataset import read_annotated_image


@dataclass(frozen=True)
class Contents:
    images: int
    faces: int = 0
    points: int | None = None
    licence: str | None = None


def inspect_contents(folder: Path) -> Contents:
    """Raises DataError, naming the file and the cause."""
    try:
        dataset = read_dataset(folder)
    except NoAnnotationsError:
        images = list_images(folder)
        for image in images:
            read_annotated_image(image, str(image.relative_to(folder)), grey=True)
        return Contents(len(images))
    sample_of_image = {sample.image: sample for sample in dataset.samples}
    for sample in sample_of_image.values():
        sample.read_image(grey=True)
    return Contents(
        images=len(sample_of_image) + len(dataset.unannotated),
        faces=len(dataset.samples),
        points=dataset.point_count,
        licence=dataset.licence,
    )
