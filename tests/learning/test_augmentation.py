from dataclasses import replace

import cv2
import numpy as np
import pytest

from scralign_service.learning.augment.appearance import vary_appearance
from scralign_service.learning.augment.deformation import Deformer
from scralign_service.learning.augment.mirroring import Mirror
from scralign_service.learning.progress import Step
from scralign_service.learning.samples.crops import StoredCrops, cut, load_crops
from scralign_service.learning.samples.faces import Faces
from scralign_service.learning.samples.image_file import ImageFile
from scralign_service.learning.shapes import box_poses, mean_shape

CORNERS = np.array([40 + 40j, 88 + 40j, 64 + 90j])


def dotted(shape, side):
    """An image with a blob on each point."""
    pixels = np.arange(side) + 1j * np.arange(side)[:, None]
    return (250 * np.exp(-(np.abs(pixels[..., None] - shape) ** 2) / 12).sum(-1)).astype(np.uint8)


def assert_points_are_on_their_blobs(crops):
    pixels = np.arange(crops.side) + 1j * np.arange(crops.side)[:, None]
    for image, shape in zip(crops.images, crops.shapes, strict=True):
        for point in shape:
            weights = (image / 255) ** 4 * (np.abs(pixels - point) < crops.side / 10)
            assert abs((weights * pixels).sum() / weights.sum() - point) < 0.4


@pytest.fixture
def stored():
    shapes = (CORNERS + np.random.default_rng(0).normal(0, 3, (12, 3))).astype(np.complex64)
    poses = np.tile(np.complex64([60 + 5j, 60 + 64j]), (12, 1))
    images = ImageFile(128, None)
    for shape in shapes:
        images.append(dotted(shape, 128))
    depths = np.tile(np.float32([4, -6, 2]), (12, 1))
    return StoredCrops(images, shapes, np.ones((12, 3), bool), poses, 60, depths, np.ones((12, 3)))


@pytest.fixture
def crops(stored):
    return stored.spaced(12)


def test_points_follow_warps(stored, crops):
    deformed = Deformer(stored, 1).deformed(crops, np.random.default_rng(1))
    assert np.abs(deformed.shapes - crops.shapes).mean() > 1
    assert_points_are_on_their_blobs(deformed)


def test_points_follow_shrinking_and_mirroring(stored, crops):
    small = stored.shrunk(30, Step())
    assert_points_are_on_their_blobs(small)
    assert small.depths[0].tolist() == [2, -3, 1]
    crops.visible[:, 0] = 0
    Mirror(np.array([1, 0, 2])).flip(crops, np.arange(12))
    assert_points_are_on_their_blobs(crops)
    assert (crops.shapes[:, 0].real < crops.shapes[:, 1].real).all()
    assert crops.poses[0].tolist() == [60 - 5j, 67 + 64j]
    assert (crops.depths[0].tolist(), crops.visible[0].tolist()) == ([-6, 4, 2], [1, 0, 1])


def test_covered_points_are_marked_as_hidden(stored):
    crops = stored.spaced(600)
    vary_appearance(crops, 1, np.random.default_rng(0))
    x, y = np.rint([crops.shapes.real, crops.shapes.imag]).astype(int)
    rows = np.arange(600)[:, None]
    has_blob = crops.images[rows, y, x] > np.median(crops.images, (1, 2))[:, None] + 8
    assert 0.05 < (crops.visible == 0).mean() < 0.3
    assert has_blob[crops.visible == 1].mean() > 0.93
    assert has_blob[crops.visible == 0].mean() < 0.4


@pytest.mark.parametrize("box_pixels", [24, 80])
def test_points_follow_cropping(drawn_faces, tmp_path, box_pixels):
    samples = []
    for index, turn in enumerate(np.exp([-0.4j, 0, 0.7j])):
        shape = 64 + 64j + turn * (CORNERS - 64 - 64j)
        cv2.imwrite(str(path := tmp_path / f"{index}.png"), dotted(shape, 128))
        points = np.float32([shape.real, shape.imag]).T
        samples.append(replace(drawn_faces.samples[0], image=path, points=points, box=None))
    faces = Faces.of(replace(drawn_faces, samples=tuple(samples)))
    mean = mean_shape(faces.shapes, box_poses(faces.boxes))
    assert_points_are_on_their_blobs(load_crops(faces, mean, box_pixels, None, lambda _: None))


@pytest.mark.parametrize("origin", [310 + 205j, -90 - 70j, 850 + 590j, 3000j])
def test_shrinking_only_what_a_crop_shows_changes_nothing(origin):
    image = np.random.default_rng(0).integers(256, size=(700, 900), dtype=np.uint8)
    small = cv2.resize(image, (225, 175), interpolation=cv2.INTER_AREA)
    got, expected = np.empty((2, 40, 40), np.uint8)
    cut(image, 4 + 1j, origin, got)
    cut(small, 1 + 0.25j, (origin + 0.5 + 0.5j) / 4 - 0.5 - 0.5j, expected)
    assert np.abs(got.astype(int) - expected).max() <= 1


def test_a_missing_point_is_missing_on_the_other_side_in_a_mirror(stored, crops):
    crops.labelled[:, 0] = False
    deformed = Deformer(stored, 1).deformed(crops.select(np.arange(2)), np.random.default_rng(1))
    Mirror(np.array([1, 0, 2])).flip(deformed, np.array([1]))
    assert deformed.labelled.tolist() == [[False, True, True], [True, False, True]]
