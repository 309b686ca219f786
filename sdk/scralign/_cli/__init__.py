"""The `scralign` command. Commands import what they need when they run, so that help is quick."""

import sys
from importlib.metadata import entry_points

import typer

from scralign import ScralignError
from scralign._cli.align import align
from scralign._cli.track import track


def main() -> None:
    app = typer.Typer(
        help="Landmark alignment for small devices.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.command()(align)
    app.command()(track)
    for plugin in entry_points(group="scralign.commands"):
        app.add_typer(plugin.load())
    try:
        app()
    except ScralignError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except ModuleNotFoundError as error:
        extra = "vision" if sys.argv[1:2] in (["align"], ["track"]) else "service"
        sys.exit(f"error: this command needs {error.name}: pip install 'scralign[{extra}]'")
