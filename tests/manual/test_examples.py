"""Each page's shell and Python blocks, run from top to bottom in a folder that has their files."""

import json
import shutil
from typing import NamedTuple

import cv2
import pytest

from examples.samples.writing import write_samples
from tests.manual.pages import PAGES, ROOT, code_blocks, name_of
from tests.manual.terminal import BRIEF_SETTINGS, run_in_terminal
from tests.support.model_fixtures import ASTRONAUT_BOX
from tests.support.programs import needs
from tests.support.server_fixtures import BRIEF_TRAINING

# Blocks, by how they start, and why they are not run here.
NOT_RUN = {
    "make demo": "tests/test_demo.py runs the demo, and the other command is running this",
    "make samples": "the folder of these tests is made by the same function",
    "python3 -m http.server": "tests/manual/test_pictures.py serves the page and opens it",
    "apt install libdlib": "benchmarks take hours",
    "make bundled-model": "it needs the photos, and over an hour",
    "make fuzz": "it takes 20 minutes",
    "export SCRALIGN_DATABASE_URL": "the tests' cluster has these settings, on loopback",
    "docker": "there is no engine; see tests/service/test_docker.py",
    "sudo apt install g++": "it is for a Raspberry Pi",
    "cmake": "tests/runtime/test_board.py builds, installs and runs both projects",
    "CURL_CA_BUNDLE": "tests/runtime/test_board.py runs this recipe, without the camera",
}
# The names that Python blocks leave to the reader.
PYTHON_NAMES = f"""
import os, cv2, scralign
aligner = scralign.Aligner()
image = frame = cv2.imread("photo.jpg")
box, seconds = {ASTRONAUT_BOX}, 0.0
url, admin_token = os.getenv("SCRALIGN_URL"), os.getenv("SCRALIGN_TOKEN")
"""
MOCK_PICAMERA2 = """
import contextlib, sys, cv2, numpy

class Picamera2:
    frames = 0
    create_video_configuration = configure = start = lambda *_, **__: None
    get_metadata = lambda self: {"SensorTimestamp": self.frames * 33_000_000}

    def captured_request(self):
        self.frames += 1
        return contextlib.nullcontext(self) if self.frames < 4 else sys.exit()

    def make_array(self, stream):
        luma = cv2.imread("photo.jpg", cv2.IMREAD_GRAYSCALE)
        return numpy.pad(luma, ((0, 720 - 512), (0, 704 - 512)))
"""
SERVICE = """
scralign serve --data-dir data
export SCRALIGN_URL=http://127.0.0.1:8000 SCRALIGN_TOKEN=$(cat data/admin-token)
"""
BRIEFLY = ('"preset": "quick"', json.dumps(BRIEF_TRAINING)[1:-1])


class Reader(NamedTuple):
    """What a page's reader does between the lines, and sees at the end."""

    sees: str
    first: str = ""
    types: tuple[tuple[str, str], ...] = ()


READERS = {
    "README.md": Reader("Wrote mine.scrm"),
    "guides/attention.md": Reader("s: looking away"),
    "guides/crops.md": Reader("shot-3.jpg: 3 faces"),
    "guides/footage.md": Reader(
        "Wrote tuned.scrm", types=(("tuned.scrm", "tuned.scrm --set effort=0.1"),)
    ),
    "guides/from-dlib.md": Reader(
        "faces, NME",
        "scralign align my-faces -o training.xml --box 30,30,130,130\ncp training.xml testing.xml",
    ),
    "guides/from-mediapipe.md": Reader("nose at [0.4"),
    "guides/group-photos.md": Reader("[False, False, False]"),
    "guides/own-object.md": Reader(" px\n"),
    "guides/raspberry-pi.md": Reader("1 [22"),
    "guides/roll-out.md": Reader("Running version 2; faces in sight: 1"),
    "reference/aligning.md": Reader(
        "68 points", types=(("# in order of .id", "; print(len(face.points), 'points')"),)
    ),
    "reference/client.md": Reader(
        '"status": 201',
        SERVICE,
        (('preset="default"', f'preset="default", settings={BRIEF_SETTINGS}'),),
    ),
    "reference/command-line.md": Reader('"faces":[{'),
    "reference/data.md": Reader("photo.jpg: 1 face", "cp face.scrm mine.scrm"),
    "reference/evaluating.md": Reader("Against bundled", "cp face.scrm mine.scrm"),
    "reference/jobs.md": Reader("face@1", SERVICE),
    "reference/operations.md": Reader("Restored from monday"),
    "reference/service.md": Reader('"state":"succeeded"', types=(BRIEFLY,)),
    "reference/training.md": Reader("Stage 3 of 3"),
}


def commands(page):
    for language, text in code_blocks(page, "sh", "console", "python"):
        if text.startswith(tuple(NOT_RUN)):
            continue
        if language == "python":
            yield f"python - <<'PYTHON'\n{PYTHON_NAMES}{text}PYTHON"
        elif language == "console":
            yield from (line[2:] for line in text.splitlines() if line.startswith("$ "))
        else:
            yield text


def shown_output(page):
    for _, text in code_blocks(page, "console"):
        yield from (line for line in text.splitlines() if not line.startswith(("$ ", "...")))


@pytest.fixture
def folder(tmp_path, made_once, drawn_folder, astronaut):
    """`samples` in a checkout, with the further files that the reference's pages name."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    folder = shutil.copytree(made_once("samples", write_samples), tmp_path / "samples")
    shutil.copytree(drawn_folder, folder / "my-faces")
    shutil.copytree(folder / "held-out", folder / "other-faces")
    shutil.make_archive(folder / "faces", "zip", drawn_folder)
    for name, picture in {
        "photos": astronaut,
        "new": astronaut,
        "backgrounds": astronaut[256:],
    }.items():
        (folder / name).mkdir()
        cv2.imwrite(folder / name / "photo.jpg", picture)
    (folder / "picamera2.py").write_text(MOCK_PICAMERA2)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=name_of)
def test_a_reader_can_follow_the_page(page, folder):
    needs("curl"), needs("jq"), needs("openssl")
    reader, script = READERS[name_of(page)], "\n".join(commands(page))
    for written, typed in reader.types:
        assert written in script
        script = script.replace(written, typed)
    printed = run_in_terminal(f"{reader.first}\n{script}", folder)
    for line in (reader.sees, *shown_output(page)):
        assert line in printed
