"""The installed C library, the example that is built against it, and its curl recipe."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import scralign
from benchmarks.native.toolchains import RUNTIME, build_runtime, run
from scralign._aligner import BUNDLED_MODEL
from tests.sdk.conftest import model, relay
from tests.sdk.devices import at_82_degrees
from tests.sdk.scenarios import each_scenario, play
from tests.support.programs import needs
from tests.support.server_fixtures import ADMIN_TOKEN, wait_until

__all__ = ["model", "relay"]

EXAMPLE = RUNTIME / "examples/board"
ENDINGS = {1: "outage", 2: "untrusted", 3: "denied", 4: "not found", 65: "bad model"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", build_runtime("runtime"), "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def track_frames(prefix):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Werror"]
    run("cmake", "-GNinja", "-S", EXAMPLE, "-B", prefix / "example", *options)
    run("cmake", "--build", prefix / "example")
    return prefix / "example/track_frames"


@pytest.fixture
def clip(portrait, tmp_path):
    frames = [np.vstack([np.roll(portrait, n, 1), portrait[:128]]) for n in range(5)]
    np.stack(frames).tofile(tmp_path / "clip.yuv")
    return tmp_path / "clip.yuv", frames


def assert_tracks_like_python(program, clip, **options):
    path, frames = clip
    lines = run(program, BUNDLED_MODEL, "256x256", path, **options).splitlines()
    tracker = scralign.Tracker(scralign.Aligner())
    for index, (line, frame) in enumerate(zip(lines, frames, strict=True)):
        (theirs,), (ours,) = (
            json.loads(line)["faces"],
            tracker.update(frame, index / 30, format="i420"),
        )
        np.testing.assert_allclose(theirs["points"], ours.points, atol=0.0051)


def test_a_c_project_builds_with_cmake(track_frames, clip):
    assert_tracks_like_python(track_frames, clip)


@pytest.mark.parametrize("linking", [[], ["--static"]], ids=["shared", "static"])
def test_a_c_project_builds_with_pkg_config(prefix, clip, tmp_path, linking):
    (library,) = prefix.glob("lib*/libscralign.so")
    environment = os.environ | {
        "PKG_CONFIG_PATH": f"{library.parent}/pkgconfig",
        "LD_LIBRARY_PATH": str(library.parent),
    }
    flags = run(needs("pkg-config"), "--cflags", "--libs", *linking, "scralign", env=environment)
    sources = (EXAMPLE / name for name in ("track_frames.c", "spool.c", "watched_model.c"))
    run("cc", *sources, *flags.split(), *linking, "-o", tmp_path / "program")
    assert_tracks_like_python(tmp_path / "program", clip, env=environment)


def test_the_library_exports_only_its_interface(prefix):
    (library,) = prefix.glob("lib*/libscralign.so")
    names = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert "scr_align" in names
    assert [
        name for name in names if "3scr" in name and not name.startswith(("_ZNSt", "_ZSt"))
    ] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.scrm", "256x256"], "absent.scrm: No such file"),
        ([__file__, "256x256"], "not a scralign model"),
        ([BUNDLED_MODEL, "256"], "must be like 640x480"),
        (["-f", "png", BUNDLED_MODEL, "256x256"], "png: the format must be"),
        ([BUNDLED_MODEL, "250x256"], "ends inside a frame"),
    ],
)
def test_the_example_names_bad_input(track_frames, clip, arguments, cause):
    with pytest.raises(RuntimeError, match=cause):
        run(track_frames, *arguments, clip[0])


def test_a_board_sends_its_heat_and_refuses_a_bad_name(track_frames, clip, tmp_path):
    shutil.copy(BUNDLED_MODEL, tmp_path / "face@1.scrm")
    arguments = ["-t", tmp_path, tmp_path / "face@1.scrm", "256x256", clip[0]]
    run(*at_82_degrees(tmp_path), track_frames, *arguments)
    [batch] = (json.loads(file.read_text()) for file in tmp_path.glob("batch-*.json"))
    assert (batch["thermal_state"], batch["frames_with_face"]) == ("serious", 5)
    with pytest.raises(RuntimeError, match="`device_name` has 65 characters"):
        run(track_frames, "-n", "x" * 65, *arguments)


class Board:
    """track_frames, with sync.sh beside it."""

    def __init__(self, track_frames, relay):
        needs("curl"), needs("openssl")
        self.program, self.folder, self.url = track_frames, relay.cache_dir, relay.url
        self.log, self.process = self.folder.with_name("board.log"), None

    def start(self, reference, token, public_key):
        self.stop()
        self.arguments = reference.split("@")
        self.environment = os.environ | {
            "PATH": f"{self.program.parent}:{os.environ['PATH']}",
            "SCRALIGN_URL": self.url,
            "SCRALIGN_TOKEN": token,
            "SCRALIGN_PUBLIC_KEY": public_key or "",
        }
        ending = ENDINGS.get(self.sync())
        if ending in ("denied", "not found") or not (self.folder / "model.scrm").exists():
            return ending
        self.launch()
        return self.version()

    def update(self):
        self.sync()
        self.track(np.zeros((256, 256), np.uint8))
        return self.version()

    def work(self, frame_count):
        for _ in range(frame_count):
            self.track(np.zeros((256, 256), np.uint8))
        self.stop()  # it would wait a minute to spool
        self.sync()
        self.launch()

    def stop(self):
        if self.process:
            self.process.communicate()
            assert self.process.returncode == 0
        self.process = None

    def sync(self):
        command = [EXAMPLE / "sync.sh", self.folder, *self.arguments]
        return subprocess.run(command, env=self.environment).returncode

    def launch(self):
        options = ["-f", "grey", "-t", self.folder, "-d", "Test board", "-n", "Lobby é"]
        command = [self.program, *options, self.folder / "model.scrm", "256x256"]
        with self.log.open("w") as log:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log)
        wait_until(self.log.read_text)

    def track(self, frame):
        self.process.stdin.write(frame.tobytes())
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())["faces"]

    def version(self):
        return int(re.findall(r"loaded .*@(\d+)", self.log.read_text())[-1])


@each_scenario
def test_the_board(steps, track_frames, relay, server):
    play(steps, Board(track_frames, relay), relay, server)


def test_a_face_keeps_its_id_through_an_update(track_frames, relay, admin, model, portrait):
    board = Board(track_frames, relay)
    board.start(model, ADMIN_TOKEN, None)
    for version in (1, 1, 2):
        admin.promote(model, version)
        board.sync()
        assert [face["id"] for face in board.track(portrait)] == [1]
    board.stop()
    board.sync()
    groups = admin.telemetry_summary(model)
    assert {(each["version"], each["device_type"], each["frames"]) for each in groups} == {
        (1, "Test board", 2),
        (2, "Test board", 1),
    }
