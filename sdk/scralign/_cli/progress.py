"""A progress bar on a terminal, and plain lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar() -> Iterator[Callable[..., None]]:
    """Yields a function of the fraction done (None if unknown), the step's name, and a detail."""
    console = Console(stderr=True)
    text = TextColumn("{task.description} {task.fields[detail]}")
    with Progress(
        *(BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), text),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=None, detail="")

        def show(fraction: float | None, step: str, detail: str = "") -> None:
            if not console.is_terminal and step != bar.tasks[0].description:
                console.print(f"{fraction or 0:4.0%} {step}", highlight=False)
            total = None if fraction is None else 1
            bar.update(task, total=total, completed=fraction, description=step, detail=detail)

        yield show
