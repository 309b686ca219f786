"""Installs into empty environments, with the newest and lowest versions, and does each job."""

import sys
import tarfile

import pytest

from benchmarks.native.toolchains import ROOT, run
from scralign._media.images import write_image
from tests.manual.terminal import run_in_terminal
from tests.support.programs import needs
from tests.support.repository import publish_working_tree

BARE = """
scralign bench --frames 20 --json | jq -e '.track.faces_per_frame == 1 and .align.confidence > 0.9'
python -c "import scralign; scralign.Client('http://127.0.0.1:8000').close()"
command scralign serve --help >/dev/null
"""
VISION = """
scralign align photo.jpg --draw out.png -o labels.xml --json | jq -e '.faces | length == 1'
python -c "import scralign; assert scralign.read_image('out.png').ndim == 3"
scralign track out.png -o faces.csv --draw out.mp4
scralign track out.mp4 | jq -e '.frame == 0'
"""
SERVICE = """
scralign serve --data-dir data
export SCRALIGN_URL=http://127.0.0.1:8000 SCRALIGN_TOKEN=$(cat data/admin-token)
scralign dataset upload mine "$FACES"
scralign job start face mine --preset quick --wait
scralign bench --model face@stable --frames 20 --report
curl -s "$(scralign fleet link)" >page.html
grep -q "(bench)" page.html
module=/dashboard/static/any/scralign
for asset in $(grep -o '/dashboard/static/[^"]*' page.html) /docs /phone \\
    $module/index.js $module/scralign.wasm $module/scralign-relaxed.wasm; do
  curl -sS -o /dev/null "$SCRALIGN_URL$asset"
done
"""
# Not pydantic, which Typer needs for the command line.
SERVICE_ONLY = {"fastapi", "sqlalchemy", "scipy", "uvicorn", "plotly", "alembic"}
SERVICE_ONLY |= {"opencv-python-headless"}  # it would overwrite a user's opencv-python
VISION_ONLY = {"av", "pi-heif", "pillow"}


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


JOBS = {
    "": (BARE, SERVICE_ONLY | VISION_ONLY),
    "vision": (VISION, SERVICE_ONLY),
    "service": (SERVICE, {"pytest"}),
}


@pytest.mark.parametrize(
    ("source", "extra", "versions"),
    [
        *(("wheel", extra, versions) for extra in JOBS for versions in ("newest", "lowest")),
        ("git_url", "vision", "newest"),
        ("git_url", "service", "newest"),
    ],
)
def test_an_install_does_its_job(
    source, extra, versions, request, tmp_path, drawn_folder, astronaut
):
    job, left_out = JOBS[extra]
    needs("curl"), needs("jq")
    environment = ["--python", tmp_path / "venv"]
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    if versions == "lowest":
        lowest = ["--resolution", "lowest-direct", "--only-binary", ":all:"]
        extras = ["--extra", extra] if extra else []
        uv("pip", "install", *environment, *lowest, "-r", ROOT / "pyproject.toml", *extras)
    uv("pip", "install", *environment, f"scralign[{extra}] @ {request.getfixturevalue(source)}")
    frozen = run("uv", "pip", "freeze", *environment).splitlines()
    installed = {line.partition("==")[0] for line in frozen}
    assert "numpy" in installed
    # Picamera2 needs the NumPy of Raspberry Pi OS Bookworm.
    assert ("numpy==1.24.0" in frozen) == (versions == "lowest" and extra != "service")
    assert not installed & left_out
    write_image(tmp_path / "photo.jpg", astronaut)
    files = f"FACES='{drawn_folder}'\n"
    run_in_terminal(files + job, tmp_path, tmp_path / "venv/bin")


@pytest.mark.parametrize(
    "platform", ["x86_64-apple-darwin", "aarch64-apple-darwin", "aarch64-manylinux_2_36"]
)
def test_the_newest_cryptography_allowed_has_a_wheel(platform):
    """pip takes the newest release, and would need Rust to build one that has no wheel."""
    command = ["pip", "compile", ROOT / "pyproject.toml", "--python-platform", platform]
    newest, with_wheels = (
        run(needs("uv"), *command, "--no-header", *options)
        for options in ([], ["--only-binary", "cryptography"])
    )
    assert "cryptography==" in newest
    assert newest == with_wheels
