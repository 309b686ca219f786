"""Each page's shell and Python blocks, run from top to bottom in a folder that has their files."""

import json
import shlex
import shutil
import zipfile
from typing import NamedTuple

import cv2
import pytest

from scralign._aligner import BUNDLED_MODEL
from scralign_service.learning.data import write_synthetic_faces
from tests.manual.pages import CERTIFICATE_RECIPE, PAGES, code_blocks
from tests.manual.terminal import BRIEF_SETTINGS, run_in_terminal
from tests.support.model_fixtures import ASTRONAUT_BOX
from tests.support.programs import needs
from tests.support.server_fixtures import BRIEF_TRAINING

# Blocks, by how they start, and why they are not run here.
NOT_RUN = {
    "make demo": "tests/test_demo.py runs the demo, and the other command is running this",
    "pip install": "tests/test_packaging.py installs each extra",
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
LOG_IN = "export SCRALIGN_URL=http://127.0.0.1:8000 SCRALIGN_TOKEN=$(cat data/admin-token)\n"
SERVICE = f"scralign serve --data-dir data\n{LOG_IN}"
MODEL = shlex.quote(str(BUNDLED_MODEL))
NO_CAMERA = ("scralign track 0", "! scralign track 99")
BRIEFLY = ('"preset": "quick"', json.dumps(BRIEF_TRAINING)[1:-1])


class Reader(NamedTuple):
    """What a page's reader does between the lines, and sees at the end."""

    sees: str
    first: str = ""
    types: tuple[tuple[str, str], ...] = ()


READERS = {
    "README.md": Reader("Wrote mine.scrm"),
    "aligning.md": Reader(
        "68 points", types=(("# in order of .id", "; print(len(face.points), 'points')"),)
    ),
    "evaluating.md": Reader("Against bundled", f"cp {MODEL} mine.scrm"),
    "faces.md": Reader("nose at ["),
    "client.md": Reader(
        '"status": 201',
        SERVICE,
        (('preset="default"', f'preset="default", settings={BRIEF_SETTINGS}'),),
    ),
    "command-line.md": Reader(
        "\nface.scrm\n",
        f"{SERVICE}cp {MODEL} elsewhere.scrm",
        # On drawn faces, the page's evaluation shows that the bundled model is the worse one.
        (NO_CAMERA, ("promote face 2", "promote face 2 --force")),
    ),
    "data.md": Reader("photo.jpg: 1 face", f"cp {MODEL} mine.scrm"),
    "from-dlib.md": Reader(
        "faces, NME",
        "scralign align my-faces -o training.xml --box 30,30,130,130\ncp training.xml testing.xml",
    ),
    "iphone.md": Reader("iphones", f"{CERTIFICATE_RECIPE}cp {MODEL} mine.scrm"),
    "jobs.md": Reader('"state":"succeeded"', SERVICE, (BRIEFLY,)),
    "operations.md": Reader("Restored from monday", "scralign serve --data-dir data --port 0"),
    "own-model.md": Reader(
        "Drawn for a test",
        "mv my-faces train; mkdir my-faces; mv train my-faces; mv other-faces my-faces/test\n"
        "echo Drawn for a test >my-faces/LICENSE",
    ),
    "raspberry-pi.md": Reader(
        "\n1 [22",
        f"{CERTIFICATE_RECIPE}cp {MODEL} mine.scrm",
        (
            ("studio.local", "localhost"),
            ("TOKEN=...", "TOKEN=$(scralign token create pi --model face --json | jq -r .token)"),
        ),
    ),
    "service.md": Reader(
        '"action":"rollback"',
        f"cp {MODEL} trained-elsewhere.scrm",
        (("api /jobs  ", f"{LOG_IN}scralign job wait $(api /jobs | jq -r .jobs[0].id)"), BRIEFLY),
    ),
    "training.md": Reader("kept stages/01.checkpoint"),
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


@pytest.fixture
def folder(tmp_path, drawn_folder, astronaut):
    for name in ("my-faces", "path/to/folder"):
        shutil.copytree(drawn_folder, tmp_path / name)
    write_synthetic_faces(tmp_path / "other-faces", 10, seed=4)
    with zipfile.ZipFile(tmp_path / "faces.zip", "w") as archive:
        for file in drawn_folder.iterdir():
            archive.write(file, file.name)
    pictures = dict.fromkeys((".", "photos", "new"), astronaut)
    pictures |= dict.fromkeys(("backgrounds", "photos-without-faces"), astronaut[256:])
    for name, picture in pictures.items():
        (tmp_path / name).mkdir(exist_ok=True)
        cv2.imwrite(tmp_path / name / "photo.jpg", picture)
    clip = cv2.VideoWriter(tmp_path / "clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, (512, 512))
    for _ in range(3):
        clip.write(astronaut)
    clip.release()
    (tmp_path / "picamera2.py").write_text(MOCK_PICAMERA2)
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.name
)
def test_a_reader_can_follow_the_page(page, folder):
    needs("curl"), needs("jq"), needs("openssl")
    reader, script = READERS[page.name], "\n".join(commands(page))
    for written, typed in reader.types:
        assert written in script
        script = script.replace(written, typed)
    assert reader.sees in run_in_terminal(f"{reader.first}\n{script}", folder)
