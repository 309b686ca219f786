"""What the tests' devices do, and what the service has heard from them."""

import os
import subprocess
import sys

import numpy as np
from sqlalchemy import update

from scralign_service.models.tables import Version
from tests.support.programs import absent, needs
from tests.support.server_fixtures import ADMIN_TOKEN, PATIENCE_SECONDS

PRELUDE = """
import os, sys, numpy, scralign
model = sys.argv[1]
def run_frames(aligner, count):
    for _ in range(count):
        aligner.align(numpy.zeros((64, 64), numpy.uint8), (8, 8, 56, 56))
"""


def run_frames(aligner, count):
    for _ in range(count):
        aligner.align(np.zeros((64, 64), np.uint8), (8, 8, 56, 56))


def frames(client, model):
    groups = client.telemetry_summary(model)
    return {group["version"]: group["frames"] for group in groups if group["frames"]}


def failures(client, model):
    return {(each["version"], each["kind"]): each["count"] for each in client.failures(model)}


def require_runtime(server, model, number, runtime):
    with server.backend.sessions.begin() as session:
        version = update(Version).where(Version.model == model, Version.version == number)
        session.execute(version.values(needed_runtime=runtime))


def seeing(folder, at):
    """A command's prefix, with which it alone finds `folder` in the place of another."""
    in_namespace = [needs("unshare"), "--mount", "--map-root-user", "sh", "-c"]
    if subprocess.run([*in_namespace, "true"]).returncode:
        absent("the right to make a mount namespace")
    return [*in_namespace, f'mount --bind "$0" {at} && exec "$@"', folder]


def at_82_degrees(folder):
    (folder / "class/thermal/thermal_zone0").mkdir(parents=True)
    (folder / "class/thermal/thermal_zone0/temp").write_text("82300\n")
    return seeing(folder / "class", at="/sys/class")


def environment(service, **settings):
    """For a process that calls a server, or a relay in front of one."""
    settings = {"url": service.url, "token": ADMIN_TOKEN, "cache_dir": service.cache_dir} | settings
    return os.environ | {f"SCRALIGN_{name.upper()}": str(each) for name, each in settings.items()}


def run_program(service, model, program):
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + program, model],
        env=environment(service),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result
