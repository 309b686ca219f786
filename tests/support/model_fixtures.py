"""Generated faces, a model trained on them, and the command line."""

import os
import pickle
import subprocess

import cv2
import numpy as np
import pytest
from filelock import FileLock
from skimage import data

import scralign
from scralign_service.learning import Recipe, train
from scralign_service.learning.data import read_dataset, write_synthetic_faces
from tests.support.server_fixtures import SCRALIGN

ASTRONAUT_BOX = (178, 74, 270, 166)
PORTRAIT_BOX = (82, 74, 174, 166)
# The cheapest recipe that learns something from the drawn faces, in about a second.
TWO_STAGES = {
    "preset": "quick",
    "settings": {
        "effort": 0.1,
        "points": [30, 36, 45, 48, 54],
        "stages": [
            {"box_pixels": 28, "probes": [5], "global_width": 32},
            {"box_pixels": 44, "probes": [5]},
        ],
    },
}


def two_stages(**settings):
    return Recipe(**TWO_STAGES | {"settings": TWO_STAGES["settings"] | settings})


def run_scralign(*arguments, **options):
    return subprocess.run(
        [SCRALIGN, *map(str, arguments)], capture_output=True, text=True, **options
    )


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives the folder of a name, which `make(folder)` fills once for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def folder_for(name, make):
        with FileLock(shared / f"{name}.lock"):
            if not (shared / name).exists():
                make(draft := tmp_path_factory.mktemp("draft"))
                draft.rename(shared / name)
        return shared / name

    return folder_for


@pytest.fixture(scope="session")
def drawn_folder(made_once):
    return made_once("drawn", lambda folder: write_synthetic_faces(folder, 100, seed=2))


@pytest.fixture(scope="session")
def drawn_faces(drawn_folder):
    return read_dataset(drawn_folder)


@pytest.fixture(scope="session")
def unseen_faces(made_once):
    return read_dataset(
        made_once("unseen", lambda folder: write_synthetic_faces(folder, 30, seed=3))
    )


@pytest.fixture(scope="session")
def trained(made_once, drawn_faces):
    def make(folder):
        result = train(drawn_faces, Recipe(preset="quick", settings={"effort": 0.4}))
        (folder / "trained").write_bytes(pickle.dumps(result))

    return pickle.loads((made_once("trained", make) / "trained").read_bytes())


@pytest.fixture(scope="session")
def bundled():
    return scralign.Aligner()


@pytest.fixture(scope="session")
def astronaut():
    """A real photo, in BGR."""
    return data.astronaut()[:, :, ::-1].copy()


@pytest.fixture(scope="session")
def portrait(astronaut):
    """256x256 grey pixels with one face, about 90 pixels wide."""
    return cv2.cvtColor(astronaut[:256, 96:352], cv2.COLOR_BGR2GRAY)


def mean_distance(points, others):
    return float(np.linalg.norm(points - others, axis=-1).mean())
