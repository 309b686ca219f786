"""Generated faces, a model trained on them, and the command line."""

import subprocess

import cv2
import numpy as np
import pytest
from skimage import data

import scralign
from scralign_service.learning import Recipe, train
from scralign_service.learning.data import read_dataset, write_synthetic_faces
from tests.server_fixtures import SCRALIGN

ASTRONAUT_BOX = (178, 74, 270, 166)
PORTRAIT_BOX = (82, 74, 174, 166)


def run_scralign(*arguments, **options):
    return subprocess.run(
        [SCRALIGN, *map(str, arguments)], capture_output=True, text=True, **options
    )


@pytest.fixture(scope="session")
def drawn_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    write_synthetic_faces(folder, 100, seed=2)
    return folder


@pytest.fixture(scope="session")
def drawn_faces(drawn_folder):
    return read_dataset(drawn_folder)


@pytest.fixture(scope="session")
def unseen_faces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unseen")
    write_synthetic_faces(folder, 30, seed=3)
    return read_dataset(folder)


@pytest.fixture(scope="session")
def trained(drawn_faces):
    return train(drawn_faces, Recipe(preset="quick", settings={"effort": 0.4}))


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
