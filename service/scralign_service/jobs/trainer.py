"""Training in a child process, which keeps its CPU time, memory and crashes away from the API."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from scralign import ScralignError
from scralign_service.jobs.workspace import Workspace
from scralign_service.learning import Progress, Recipe, TrainedModel, train
from scralign_service.learning.data import list_images, read_dataset
from scralign_service.learning.errors import TrainingError

POLL_SECONDS = 0.25


def train_in_child(workspace: Workspace, on_progress: Callable[[Progress], None]) -> TrainedModel:
    """An exception from `on_progress`, which is called at every poll, kills the child."""
    workspace.write_progress(Progress(0.0, "Starting"))
    # -P: a file in the service's working folder must not shadow a module.
    command = [sys.executable, "-P", "-m", __name__, str(workspace.folder)]
    # In a session of its own, Ctrl-C does not reach the child and so does not fail the job.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as child:
        try:
            while not _has_exited(child):
                on_progress(workspace.read_progress())
        finally:
            child.kill()
    if child.returncode == 0:
        return workspace.read_result()
    if workspace.failure.exists():
        raise TrainingError(workspace.failure.read_text(encoding="utf-8"))
    if child.returncode == -signal.SIGKILL:
        raise TrainingError("the training process was killed, most likely for lack of memory")
    raise TrainingError(
        f"the training process ended with status {child.returncode}; see the service's log"
    )


def _has_exited(child: subprocess.Popen[bytes]) -> bool:
    try:
        child.wait(POLL_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True


def _exit_with_parent() -> None:
    # The parent never writes; the pipe closes when it dies, even by SIGKILL.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _train(workspace: Workspace) -> TrainedModel:
    return train(
        read_dataset(workspace.dataset),
        Recipe.model_validate_json(workspace.recipe.read_bytes()),
        validation=read_dataset(workspace.validation) if workspace.validation.exists() else None,
        backgrounds=list_images(workspace.backgrounds) if workspace.backgrounds.exists() else (),
        on_progress=workspace.write_progress,
    )


def _run_as_child(workspace: Workspace) -> None:
    # systemd sends SIGTERM to every process of a service; that is a restart, not a failed job.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        workspace.write_result(_train(workspace))
    except ScralignError as error:
        reason = str(error).replace(f"{workspace.folder}{os.sep}", "")
        workspace.failure.write_text(reason, encoding="utf-8")
        sys.exit(1)


if __name__ == "__main__":
    _run_as_child(Workspace(Path(sys.argv[1])))
