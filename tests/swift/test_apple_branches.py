"""Type-checks the code for Apple's systems against `stand_ins/`, which declare what it uses.

That catches our own mistakes of names, types and concurrency. It cannot catch a stand-in that
differs from Apple's SDK, or the use of something too new for a deployment target.
"""

import re
import subprocess
from pathlib import Path

import pytest

from benchmarks.native.toolchains import ROOT
from tests.support.programs import needs

SOURCES = ROOT / "device_runtime/swift/Sources"
APP = ROOT / "device_runtime/examples/ios/Landmarks.swiftpm"
STAND_INS = Path(__file__).with_name("stand_ins")
# The conditions that hold on each system. The compiler settles other imports by the stand-ins.
CONDITION = re.compile(
    r"\b(os|targetEnvironment)\(\w+\)|canImport\((Darwin|FoundationNetworking)\)"
)
SYSTEMS = {
    "iOS": {"canImport(Darwin)", "os(iOS)"},
    "simulator": {"canImport(Darwin)", "os(iOS)", "targetEnvironment(simulator)"},
    "macOS": {"canImport(Darwin)", "os(macOS)"},
}
# SwiftPM generates this for a target with resources.
RESOURCES = "import Foundation\nextension Bundle { static let module = Bundle.main }\n"


class Compiler:
    def __init__(self, folder):
        self.folder = folder
        headers = "".join(f'header "{each}"\n' for each in ROOT.glob("device_runtime/include/*.h"))
        (folder / "module.modulemap").write_text(f"module CScralign {{\n{headers}export *\n}}\n")

    def errors(self, name, texts, system, *action):
        """Warnings are errors. `texts` are the module's files, by name."""
        copy = self.folder / system / name
        copy.mkdir(parents=True, exist_ok=True)
        for file, text in texts.items():
            settled = CONDITION.sub(lambda match: str(match[0] in SYSTEMS[system]).lower(), text)
            (copy / file).write_text(settled)
        command = [
            *(needs("swiftc"), *(action or ["-typecheck"]), "-module-name", name, "-wmo"),
            *("-swift-version", "6", "-parse-as-library", "-warnings-as-errors"),
            *("-package-name", "scralign", "-I", STAND_INS, "-I", self.folder),
            *("-Xfrontend", "-import-module", "-Xfrontend", "AppleFoundation"),
            *("-module-cache-path", self.folder / "cache", *(copy / file for file in texts)),
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        assert bool(result.returncode) == bool(result.stderr), result.stderr
        return result.stderr


def read(folder):
    return {file.name: file.read_text() for file in folder.rglob("*.swift")}


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    """It has built the package's modules for iOS."""
    compiler = Compiler(tmp_path_factory.mktemp("apple"))
    for name in ("Scralign", "ScralignFaceModel", "ScralignClient"):
        texts = read(SOURCES / name) | {"Resources.swift": RESOURCES}
        emit = ("-emit-module", "-o", compiler.folder / f"{name}.swiftmodule")
        assert compiler.errors(name, texts, "iOS", *emit) == ""
    return compiler


@pytest.mark.parametrize("system", ["simulator", "macOS"])
def test_the_package_type_checks_on_the_other_systems(compiler, system):
    for folder in SOURCES.glob("Scralign*"):
        texts = read(folder)
        if any(map(CONDITION.search, texts.values())):
            assert compiler.errors(folder.name, texts, system) == ""


def test_the_example_app_type_checks(compiler):
    assert compiler.errors("Landmarks", read(APP / "Sources"), "iOS") == ""
    subprocess.run([needs("swiftc"), "-parse", APP / "Package.swift"], check=True)


def test_a_mistake_in_an_apple_branch_is_caught(compiler):
    mistakes = {
        "URL.applicationSupportDirectory": "URL.noSuchFolder",
        "text(names.machine)\n": "text(names.noSuchField)\n",
        "SHA256.hash(": "SHA256.noSuchHash(",
        "completionHandler(nil)": "noSuchHandler(nil)",
    }
    texts = read(SOURCES / "ScralignClient")
    for right, wrong in mistakes.items():
        texts = {file: text.replace(right, wrong) for file, text in texts.items()}
    errors = compiler.errors("ScralignClient", texts, "iOS")
    assert len(set(re.findall(r"error: .*'(noSuch\w+)'", errors))) == len(mistakes)
