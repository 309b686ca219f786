"""The committed WebAssembly modules, and the package around them."""

import json
import tarfile
from pathlib import Path

import pytest

import scralign
from benchmarks.browser.size import MAX_KILOBYTES, MODULES, WEB, compressed_kilobytes
from benchmarks.native.toolchains import ROOT, run
from scralign._aligner import BUNDLED_MODEL
from tests.sdk.devices import frames
from tests.support.programs import needs

PROGRAM = """
import { Aligner, Client } from "scralign";
const aligner = await Aligner.load(new URL(import.meta.resolve("scralign/face68.scrm")));
const [url, token, model] = process.argv.slice(2);
const served = await new Client(url, token, { cache: "cache" }).aligner(model);
served.align({ data: new Uint8Array(64 * 64 * 4), width: 64, height: 64 }, [8, 8, 56, 56]);
console.log(aligner.pointCount);
"""


@pytest.fixture(scope="module")
def built():
    needs("micromamba")
    targets = " ".join(["all", *(f"{Path(name).stem}_kernel_test" for name in MODULES)])
    # The environment that runs this test is not to be installed again under it.
    run("make", "--old-file=.venv/with-native", "web-build", f"WEB_TARGETS={targets}", cwd=ROOT)
    return ROOT / "build/web"


@pytest.mark.parametrize("name", MODULES)
def test_the_committed_module_is_what_the_sources_give(built, name):
    is_same = (built / name).read_bytes() == (WEB / name).read_bytes()
    assert is_same, "the runtime has changed: run `make web`, and commit the modules"


@pytest.mark.parametrize(
    ("name", "target"), [("scralign", "wasm-simd"), ("scralign-relaxed", "wasm-relaxed")]
)
def test_each_kernel_against_a_naive_loop(built, name, target):
    # Emscripten's own Node is recent enough for relaxed SIMD.
    node = ROOT / "build/emscripten/bin/node"
    assert target in run(node, built / f"{name}_kernel_test.js").split()


@pytest.mark.parametrize("name", MODULES)
def test_what_a_page_downloads_is_small(name):
    assert compressed_kilobytes(name) < MAX_KILOBYTES


def test_the_installed_package_carries_the_module():
    installed = BUNDLED_MODEL.with_name("_web")
    for file in (*WEB.rglob("*.js"), *WEB.glob("*.wasm")):
        assert (installed / file.relative_to(WEB)).read_bytes() == file.read_bytes()


def test_a_program_that_installs_the_package_reports_and_ends(
    tmp_path, server, admin, model, device_token
):
    quiet = ["--offline", "--no-audit", "--no-update-notifier", f"--cache={tmp_path}/npm"]
    run(needs("npm"), "pack", *quiet, "--pack-destination", tmp_path, cwd=WEB)
    (package,) = tmp_path.glob("*.tgz")
    with tarfile.open(package) as archive:
        assert {"package/LICENSE", "package/index.d.ts"} <= set(archive.getnames())
        manifest = json.load(archive.extractfile("package/package.json"))
    assert manifest["version"] == scralign.__version__
    assert "dependencies" not in manifest

    (tmp_path / "package.json").write_text('{"type": "module"}')
    run("npm", "install", *quiet, package, cwd=tmp_path)
    (tmp_path / "app.js").write_text(PROGRAM)
    assert run("node", "app.js", server.url, device_token, model, cwd=tmp_path) == "68\n"
    assert frames(admin, model) == {1: 1}
