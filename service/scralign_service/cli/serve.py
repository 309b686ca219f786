"""The service's commands. They import late, since every `scralign` command loads this module."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()

DataDir = Annotated[
    Path | None,
    typer.Option(help="Where everything is kept.", show_default="the user's data folder"),
]


@commands.command()
def serve(
    data_dir: DataDir = None,
    port: Annotated[
        int | None, typer.Option(help="0 picks a free port.", show_default="8000")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(help="Serve HTTPS with this certificate chain, in PEM.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(help="The certificate's private key.")] = None,
    worker: Annotated[
        bool | None,
        typer.Option("--worker/--no-worker", help="Run jobs here too.", show_default="worker"),
    ] = None,
) -> None:
    """Run the training service, its worker and its dashboard."""
    from scralign_service.settings import load_settings

    settings = load_settings(
        data_dir=data_dir,
        port=port,
        host=host,
        tls_cert=tls_cert,
        tls_key=tls_key,
        run_worker=worker,
    )
    from scralign_service.http.server import run_server

    run_server(settings)


@commands.command()
def worker(
    data_dir: DataDir = None,
    concurrency: Annotated[
        int | None, typer.Option(help="How many trainings to run at once.", show_default="1")
    ] = None,
) -> None:
    """Run the service's jobs, with the service's settings. Start as many as you like."""
    from scralign_service.jobs.worker import run_worker
    from scralign_service.settings import load_settings

    run_worker(load_settings(data_dir=data_dir, worker_concurrency=concurrency))


@commands.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")], data_dir: DataDir = None
) -> None:
    """Copy a service's database and files, even while it runs."""
    from scralign_service.settings import load_settings
    from scralign_service.store.backup import back_up

    back_up(load_settings(data_dir=data_dir), folder)
    print(f"Backed up to {folder}")


@commands.command()
def restore(
    folder: Annotated[Path, typer.Argument(help="What `scralign backup` wrote.")],
    data_dir: DataDir = None,
) -> None:
    """Fill a new data folder or database from a backup."""
    from scralign_service.settings import load_settings
    from scralign_service.store import backup

    backup.restore(folder, load_settings(data_dir=data_dir))
    print(f"Restored from {folder}")
