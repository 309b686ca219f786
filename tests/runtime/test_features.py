import cv2
import numpy as np
import pytest
from skimage import data

from scralign_service.learning.cascade.basift import PATCH_SIDE, describe_patches, learn_sign_table
from scralign_service.learning.progress import Step


@pytest.fixture(scope="module")
def places():
    return np.random.default_rng(0).integers(20, 236, (300, 2))


def patches_at(image, places):
    reach = PATCH_SIDE // 2
    return np.array(
        [image[y - reach : y + reach + 1, x - reach : x + reach + 1] for x, y in places]
    )


def test_sift_matches_opencv(portrait, places):
    # A size of 8/3 gives cells of 4 pixels, and a sigma of 0.5 leaves the image unblurred.
    keypoints = [cv2.KeyPoint(float(x), float(y), 8 / 3, 0) for x, y in places]
    expected = cv2.SIFT_create(sigma=0.5).compute(portrait, keypoints)[1]
    ours = 2.0 * describe_patches(patches_at(portrait, places))[0]
    assert np.abs(ours - expected).mean() < 0.7
    assert np.abs(ours - expected).max() <= 4


def test_basift_imitates_sift_on_a_photo_that_it_did_not_learn_from(portrait, places):
    table = learn_sign_table(
        np.stack([data.camera(), data.grass()]), np.random.default_rng(0), Step()
    )
    assert set(np.unique(table)) == {0, 1, 2}
    sift, bins = describe_patches(patches_at(portrait, places))
    basift = (table.astype(int) - 1)[8 * np.arange(256) + bins].sum(1)
    assert np.mean([np.corrcoef(a, b)[0, 1] for a, b in zip(sift, basift, strict=True)]) > 0.55
