"""`scralign serve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

commands = typer.Typer()


@commands.command()
def serve(
    data_dir: Annotated[
        Path | None,
        typer.Option(help="Where everything is kept.", show_default="the user's data folder"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="0 picks a free port.", show_default="8000")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
) -> None:
    """Run the training service, its worker and its dashboard."""
    # Imported here, since every `scralign` command loads this module.
    from pydantic import ValidationError

    from scralign_service.errors import StartupError
    from scralign_service.learning.errors import describe_fields
    from scralign_service.server import run_server
    from scralign_service.settings import Settings

    options: dict[str, Any] = {"data_dir": data_dir, "port": port, "host": host}
    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise StartupError(describe_fields(error.errors())) from None
    run_server(settings)
