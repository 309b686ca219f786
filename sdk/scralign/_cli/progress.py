"""A progress bar on a terminal, and plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from scralign._wording import printable


def progress_bar() -> AbstractContextManager[Callable[..., None]]:
    """Yields a function of the fraction done (None if unknown), the step's name, and a detail."""
    last_step = ""

    def log(fraction: float | None, step: str, detail: str = "") -> None:
        nonlocal last_step
        if step != last_step:
            print(f"{fraction or 0:4.0%} {printable(step)}", file=sys.stderr, flush=True)
        last_step = step

    return _on_terminal() if sys.stderr.isatty() else nullcontext(log)


@contextmanager
def _on_terminal() -> Iterator[Callable[..., None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}", markup=False)
    with Progress(
        *(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), text),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)

        def show(fraction: float | None, step: str, detail: str = "") -> None:
            total = None if fraction is None else 1
            description = printable(f"{step} {detail}")
            bar.update(task, total=total, completed=fraction, description=description)

        yield show
