"""A progress bar on a terminal, and plain lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yields a function of the fraction done and the current step's name."""
    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(fraction: float, step: str) -> None:
            if not console.is_terminal and step != bar.tasks[0].description:
                console.print(f"{fraction:4.0%} {step}", highlight=False)
            bar.update(task, completed=fraction, description=step)

        yield show
