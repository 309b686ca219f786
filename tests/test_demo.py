import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx

from scralign._media.images import read_image
from scralign_service.phone.addresses import network_addresses
from tests.support.server_fixtures import PATIENCE_SECONDS, wait_until

DEMO = [sys.executable, Path(__file__).parents[1] / "examples" / "demo.py", "--effort", "0.1"]


def link_after(label, output_lines):
    return next(line for line in output_lines if line.startswith(label)).split()[-1]


def dashboard_text(link):
    return httpx.get(link, trust_env=False, timeout=PATIENCE_SECONDS).raise_for_status().text


def frames_shown(link):
    time.sleep(0.5)
    return int(re.search("Frames</dt><dd><b>([0-9,]+)", dashboard_text(link))[1].replace(",", ""))


def test_runs_without_a_terminal_and_then_again_on_one(tmp_path, drawn_folder):
    output = subprocess.check_output(DEMO, cwd=tmp_path, text=True, stdin=subprocess.DEVNULL)
    assert "synthetic" in output
    assert re.search(r"face@1 on .*: 2,000 frames", output)
    for name in ("aligned.png", "astronaut.png"):
        assert read_image(tmp_path / "demo-output" / name).size

    reopen = shlex.split(output.splitlines()[-1])
    with subprocess.Popen(reopen, stdout=subprocess.PIPE, text=True) as service:
        try:
            page = dashboard_text(link_after("Dashboard:", service.stdout))
            assert "<td>2,000</td>" in page
            assert "simulated" not in page
        finally:
            service.terminate()

    screen, terminal = pty.openpty()
    command = [*DEMO, "--data", drawn_folder]
    with (
        subprocess.Popen(
            command,
            cwd=tmp_path,
            stdin=terminal,
            stdout=terminal,
            stderr=subprocess.PIPE,
            process_group=0,
        ) as demo,
        os.fdopen(screen, encoding="utf-8") as lines,
    ):
        os.close(terminal)
        try:
            link = link_after("Dashboard:", lines)
            assert "stable: 2" in dashboard_text(link)
            wait_until(lambda: frames_shown(link) > 4000)  # it goes on aligning and reporting
            assert "Start the camera" in dashboard_text(link_after("This computer's camera", lines))
            assert ("press Enter" in next(lines)) == bool(network_addresses())
            if network_addresses():
                os.write(screen, b"\n")
                phone = link_after("Phone:", lines)
                assert re.match(r"https://.*/phone#follow=face68@stable&token=", phone)
                assert httpx.get(phone, verify=False, trust_env=False).is_success
        finally:
            os.killpg(demo.pid, signal.SIGINT)  # as Ctrl-C does
        assert demo.communicate(timeout=PATIENCE_SECONDS)[1] == b""
        assert demo.returncode == 0
