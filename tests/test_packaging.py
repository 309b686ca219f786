"""Installs from the wheel and from a git URL into empty environments, and does each extra's job."""

import sys
import tarfile

import pytest

from benchmarks.native.toolchains import ROOT, run
from tests.manual.terminal import run_in_terminal
from tests.support.programs import needs
from tests.support.repository import publish_working_tree

BARE = """
scralign bench --frames 20 --json | jq -e '.track.faces_per_frame == 1 and .align.confidence > 0.9'
python -c "import scralign; scralign.Client('http://127.0.0.1:8000').close()"
command scralign serve --help >/dev/null
"""
VISION = """
scralign align "$PHOTO" --draw out.png -o labels.xml --json | jq -e '.faces | length == 1'
"""
SERVICE = """
scralign serve --data-dir data
export SCRALIGN_URL=http://127.0.0.1:8000 SCRALIGN_TOKEN=$(cat data/admin-token)
scralign dataset upload mine "$FACES"
scralign job start face mine --preset quick --wait
scralign bench --model face@stable --frames 20 --report
curl -s "$(scralign fleet link)" >page.html
grep -q "(bench)" page.html
for asset in $(grep -o '/dashboard/static/[^"]*' page.html) /docs; do
  curl -sS -o /dev/null "$SCRALIGN_URL$asset"
done
"""
# Not pydantic, which Typer needs for the command line.
SERVICE_ONLY = {"fastapi", "sqlalchemy", "scipy", "uvicorn", "plotly", "alembic"}
VISION_ONLY = {"opencv-python-headless", "pillow"}


def uv(*arguments):
    return run(needs("uv"), "--quiet", *arguments)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that both are known to be whole."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", ROOT, "--python", sys.executable, "--out-dir", folder)
    with tarfile.open(*folder.glob("*.tar.gz")) as sdist:
        assert sum(member.size for member in sdist) < 10e6  # no build folders, no environment
    return next(folder.glob("*.whl")).as_uri()


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    return "git+" + publish_working_tree(tmp_path_factory.mktemp("repository"))


@pytest.mark.parametrize("source", ["wheel", "git_url"])
@pytest.mark.parametrize(
    ("extra", "job", "left_out"),
    [
        ("", BARE, SERVICE_ONLY | VISION_ONLY),
        ("[vision]", VISION, SERVICE_ONLY),
        ("[service]", SERVICE, {"pytest"}),
    ],
    ids=["bare", "vision", "service"],
)
def test_an_install_does_its_job(source, extra, job, left_out, request, tmp_path, drawn_folder):
    needs("curl"), needs("jq")
    environment = ["--python", tmp_path / "venv"]
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", *environment, f"scralign{extra} @ {request.getfixturevalue(source)}")
    frozen = run("uv", "pip", "freeze", *environment).splitlines()
    installed = {line.partition("==")[0] for line in frozen}
    assert "numpy" in installed
    assert not installed & left_out
    files = f"PHOTO='{ROOT}/docs/astronaut.jpg' FACES='{drawn_folder}'\n"
    run_in_terminal(files + job, tmp_path, tmp_path / "venv/bin")
