"""A package that adds scralign by URL and version, as an app does, and a way to talk to its app."""

import base64
import json
import re
import shutil
import subprocess
import threading

import numpy as np

from benchmarks.native.toolchains import ROOT
from tests.manual.pages import PAGES, code_blocks
from tests.support.programs import needs
from tests.support.repository import publish_working_tree
from tests.support.server_fixtures import PATIENCE_SECONDS

SOURCES = {
    "device": "tests/swift/device.swift",
    "time-align": "benchmarks/swift/Sources/main.swift",
}
MANIFEST = """// swift-tools-version: 6.0
import PackageDescription

let products = ["Scralign", "ScralignClient", "ScralignFaceModel"].map {
  Target.Dependency.product(name: $0, package: "scralign")
}
let package = Package(
  name: "outside",
  platforms: [.macOS(.v13)],
  dependencies: [.package(url: "URL", from: "1.0.0")],
  targets: ["device", "time-align", "manual"].map {
    .executableTarget(name: $0, dependencies: products)
  }
)
"""
# The names that the docs' examples leave to the reader.
MANUAL_NAMES = """
import Foundation
import Scralign
import ScralignClient
import ScralignFaceModel

let pixels = FileHandle.standardInput.readDataToEndOfFile()
let url = URL(string: "http://127.0.0.1:8000")!, token = "", deviceToken = "", key = ""
"""
FORMATS = ["grey", "bgr", "rgb", "bgra", "rgba", "yuyv", "nv12"]


def swift(*arguments, cwd=ROOT):
    result = subprocess.run([needs("swift"), *arguments], cwd=cwd, capture_output=True, text=True)
    output = result.stdout + result.stderr
    assert result.returncode == 0, output
    assert "warning:" not in output, output
    return output


def manual_examples():
    """The docs' Swift blocks that need no Apple system, as a program. It runs the first."""
    blocks = [text for page in PAGES for _, text in code_blocks(page, "swift")]
    blocks = [text for text in blocks if not re.search("pixelBuffer|observation", text)]
    blocks.sort(key=lambda text: "Client(" in text)
    program = MANUAL_NAMES
    for number, text in enumerate(blocks):
        uses = "".join(f"_ = {name}\n" for name in re.findall(r"^let (\w+)", text, re.MULTILINE))
        body = re.sub(r"^import .*", "", text, flags=re.MULTILINE)
        program += f"@MainActor func example{number}() async throws {{\n{body}{uses}}}\n"
    return program + "try await example0()\n"


def build(folder):
    package = folder / "outside"
    programs = package / ".build/release"
    sources = {name: (ROOT / file).read_text() for name, file in SOURCES.items()}
    sources["manual"] = manual_examples()
    if not all((programs / name).exists() for name in sources):
        shutil.rmtree(folder, ignore_errors=True)
        for name, source in sources.items():
            (package / "Sources" / name).mkdir(parents=True)
            (package / "Sources" / name / "main.swift").write_text(source)
        # By a tag, since only then does SwiftPM refuse unsafe flags.
        url = publish_working_tree(folder / "scralign")
        (package / "Package.swift").write_text(MANIFEST.replace("URL", url))
        # Each run tags another commit 1.0.0, which SwiftPM must not remember.
        private = ["--cache-path", folder / "cache", "--security-path", folder / "security"]
        swift("build", "-c", "release", "-j", "1", *private, cwd=package)
    return programs


def picture(image, format="grey", orientation=1):
    return {
        "pixels": base64.b64encode(image.tobytes()).decode(),
        "width": image.shape[1],
        "height": image.shape[0],
        "bytes_per_row": image[0].nbytes,
        "format": FORMATS.index(format),
        "orientation": orientation,
    }


def box(edges):
    return dict(zip(("left", "top", "right", "bottom"), map(float, edges), strict=True))


def run_frames(device, count):
    for _ in range(count):
        device.align(picture=picture(np.zeros((64, 64), np.uint8)), box=box((8, 8, 56, 56)))


class SwiftError(Exception):
    """Its text is a ScralignError's code, a colon, and the message."""


class Device:
    """device.swift, running. Each of its commands is a method."""

    def __init__(self, command):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def __getattr__(self, name):
        return lambda reference=None, **fields: self.ask(name=name, reference=reference, **fields)

    def ask(self, **command):
        print(json.dumps(command), file=self.process.stdin, flush=True)
        watchdog = threading.Timer(PATIENCE_SECONDS, self.process.kill)
        watchdog.start()
        line = self.process.stdout.readline()
        watchdog.cancel()
        assert line, f"the program ended with {self.process.wait()}"
        match json.loads(line):
            case {"error": error}:
                raise SwiftError(error)
            case answer:
                return answer

    def kill(self):
        with self.process:
            self.process.kill()
