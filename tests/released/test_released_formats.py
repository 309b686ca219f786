"""A model file of each released format must keep opening, and keep giving the same faces.

Each is a five-point model with a detector, trained on generated faces. Never regenerate one.
"""

import hashlib
import json
from pathlib import Path

import pytest

import scralign
from scralign._media.images import read_image
from tests.support.stores import free_ports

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


def test_a_cache_in_the_first_releases_layout_serves_offline(tmp_path):
    content = (FOLDER / "format-1.scrm").read_bytes()
    url = f"http://127.0.0.1:{free_ports(1)[0]}"
    sha256, service = (hashlib.sha256(each).hexdigest() for each in (content, url.encode()))
    ref = {"model": "face", "version": 3, "sha256": sha256, "size_bytes": len(content)}
    for name, stored in (
        (f"blobs/{sha256}.scrm", content),
        (f"refs/{service[:16]}/face@stable.json", json.dumps(ref).encode()),
    ):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(stored)
    with scralign.Client(url, cache_dir=tmp_path, telemetry=False) as client:
        assert client.pull("face").read_bytes() == content
        assert client.aligner("face").version == 3
