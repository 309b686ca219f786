"""A user's terminal, in which training is brief and a service leaves the prompt free."""

import json
import os
import signal
import subprocess
from contextlib import suppress

from tests.support.server_fixtures import SCRALIGN
from tests.support.stores import PATIENCE_SECONDS, free_ports

BRIEF_SETTINGS = {
    "effort": 0.1,
    "stages": [
        {"box_pixels": 28, "probes": [12], "global_width": 32},
        {"box_pixels": 44, "probes": [24]},
    ],
}
PROFILE = r"""
set -euo pipefail
curl() { command curl --fail-with-body "$@"; }
scralign() {
  case "$* " in
    *" --from "*) command scralign "$@" --set effort=0.05 ;;
    "train "* | "job start "*) command scralign "$@" --settings "$HOME/brief.json" ;;
    "serve "* | "worker "*)
      local log=$(mktemp -p "$HOME")
      command scralign "$@" >"$log" &
      until grep -qE '^(Dashboard|Worker):' "$log"; do kill -0 $!; sleep 0.05; done ;;
    *) command scralign "$@" ;;
  esac
}
"""


def run_in_terminal(script, folder, programs=SCRALIGN.parent):
    """In `script`, port 8000 stands for a free one. Returns all that was printed."""
    port = str(*free_ports(1))
    (folder / "brief.json").write_text(json.dumps(BRIEF_SETTINGS))
    environment = {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "HOME": str(folder),
        "SCRALIGN_PORT": port,
    }
    command = ["bash", "-c", PROFILE + script.replace("8000", port)]
    log = folder / "terminal.log"
    with log.open("w") as output:
        shell = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output, process_group=0
        )
    try:
        status = shell.wait(PATIENCE_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = log.read_text()
    assert status == 0, printed
    assert "Traceback" not in printed, printed
    return printed
