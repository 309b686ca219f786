"""A model file of each released format must keep opening, and keep giving the same faces.

Each is a five-point model with a detector, trained on generated faces. Never regenerate one.
"""

import json
from pathlib import Path

import pytest

import scralign
from scralign._images import read_image

FOLDER = Path(__file__).parent


@pytest.mark.parametrize("name", ["format-1"])
def test_a_released_model_gives_its_known_answer(name):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    aligner, image = (
        scralign.Aligner(FOLDER / f"{name}.scrm"),
        read_image(FOLDER / "drawn-face.png"),
    )
    face = aligner.align(image, expected["box"])
    assert face.points.ravel() == pytest.approx(expected["points"], abs=0.05)
    assert face.confidence == pytest.approx(expected["confidence"], abs=0.01)
    (found,) = aligner.find(image)
    assert found.points.ravel() == pytest.approx(expected["points"], abs=1.5)
    assert aligner.metadata["scheme"]["source_points"] == [30, 36, 45, 48, 54]
