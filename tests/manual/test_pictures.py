import re

import numpy as np
import pytest
from PIL import Image

from examples.pictures.__main__ import FOLDER, PICTURES
from tests.manual.pages import PAGES
from tests.support.programs import needs

# The guides' own tests train these models.
TRAINED = {"own-object.jpg", "footage.jpg"}


def test_the_command_draws_every_picture_that_the_pages_show():
    pages = "".join(page.read_text() for page in PAGES)
    shown = set(re.findall(r"!\[.*?\]\(.*?([^/]*?)\)", pages))
    assert shown == set(PICTURES) == {file.name for file in FOLDER.iterdir()}


@pytest.mark.parametrize("name", sorted(set(PICTURES) - TRAINED))
def test_a_picture_is_drawn_and_is_small(name, tmp_path):
    needs("chromium")
    PICTURES[name](tmp_path / name)
    with Image.open(tmp_path / name) as image:
        pixels = np.asarray(image.convert("RGB"), int)
    assert pixels.std() > 10
    assert (tmp_path / name).stat().st_size < 500_000
    if name == "browser-filter.jpg":
        assert (np.abs(pixels - (0xD8, 0x1B, 0x60)).max(axis=2) < 30).sum() > 300  # the glasses
