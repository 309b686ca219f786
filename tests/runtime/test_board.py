"""The installed C library, the example that is built against it, and its curl recipe."""

import json
import os
import subprocess

import numpy as np
import pytest

import scralign
from benchmarks.native.toolchains import RUNTIME, build_runtime, run
from scralign._aligner import BUNDLED_MODEL
from tests.sdk import model_variants
from tests.support.programs import needs
from tests.support.server_fixtures import ADMIN_TOKEN

EXAMPLE = RUNTIME / "examples/board"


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
    run("cc", *EXAMPLE.glob("*.c"), *flags.split(), *linking, "-o", tmp_path / "program")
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


@pytest.fixture
def sync(server, tmp_path):
    needs("curl"), needs("jq"), needs("openssl")

    def run_recipe(model, token, public_key):
        variables = {
            "SCRALIGN_URL": server.url,
            "SCRALIGN_TOKEN": token,
            "SCRALIGN_PUBLIC_KEY": public_key,
        }
        run(EXAMPLE / "sync.sh", tmp_path, model, env=os.environ | variables)

    return run_recipe


def test_a_board_follows_a_channel_and_reports(
    track_frames, sync, server, admin, api, clip, tmp_path
):
    model = server.publish(
        model_variants.good("1"), model_variants.miscalculating(), model_variants.good("3")
    )
    token = admin.create_device_token("boards")["token"]
    key = api.get("/v1/signing-key").json()["public_key"]
    sync(model, token, key)
    command = [track_frames, "-t", tmp_path, "-d", "Test board", tmp_path / "model.scrm", "256x256"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as board:
        for version, frame in zip([1, 1, 2, 3, 3], clip[1], strict=True):
            admin.promote(model, version)
            sync(model, token, key)
            board.stdin.write(frame.tobytes())
            board.stdin.flush()
            assert [face["id"] for face in json.loads(board.stdout.readline())["faces"]] == [1]
    assert board.returncode == 0
    sync(model, token, key)

    groups = admin.telemetry_summary(model)
    assert {(each["version"], each["device_type"], each["frames"]) for each in groups} == {
        (1, "Test board", 3),
        (3, "Test board", 2),
    }
    assert [(each["version"], each["kind"]) for each in admin.failures(model)] == [(2, "load")]
    assert not list(tmp_path.glob("batch-*"))


def test_the_recipe_refuses_a_wrong_signature_and_a_replay(sync, server, api, tmp_path):
    model = server.publish(model_variants.good("1"))
    key = api.get("/v1/signing-key").json()["public_key"]
    with pytest.raises(RuntimeError, match="the signature is wrong"):
        sync(model, ADMIN_TOKEN, key[:4][::-1].swapcase() + key[4:])
    (tmp_path / f"{model}@stable.sequence").write_text("9" * 17)
    with pytest.raises(RuntimeError, match="is a replay"):
        sync(model, ADMIN_TOKEN, key)
    assert not (tmp_path / "model.scrm").exists()
