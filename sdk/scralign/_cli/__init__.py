"""The `scralign` command. Commands import what they need when they run, so that help is quick."""

import sys
from importlib.metadata import entry_points
from typing import Annotated, NoReturn

import typer

from scralign import ScralignError, __version__
from scralign._cli import channels, datasets, fleet, jobs, models, tokens
from scralign._cli.align import align
from scralign._cli.bench import bench
from scralign._cli.track import track
from scralign._wording import printable

_GROUPS = {
    "dataset": datasets,
    "job": jobs,
    "model": models,
    "channel": channels,
    "token": tokens,
    "fleet": fleet,
}


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"scralign {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Landmark alignment for small devices."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # drawing the help in boxes would double its time
    )
    app.command()(align)
    app.command()(track)
    app.command()(bench)
    for plugin in entry_points(group="scralign.commands"):
        app.add_typer(plugin.load())
    for name, module in _GROUPS.items():
        app.add_typer(module.commands, name=name)
    return app


def main() -> None:
    try:
        build_app()()
    except ScralignError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        extra = "vision" if sys.argv[1:2] in (["align"], ["track"], ["bench"]) else "service"
        _fail(
            f"this command needs {error.name}, from scralign[{extra}]: "
            f"in scralign's folder, run pip install '.[{extra}]'"
        )


def _fail(message: str) -> NoReturn:
    sys.exit("error: " + "\n".join(map(printable, message.split("\n"))))
