"""`scralign dataset`. The service's package adds `check` and `convert`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import scralign
from scralign._cli.remote import Answer, group, remote_command

commands = group("Check data sets, convert them, and upload them to the service.")

DatasetArgument = Annotated[str, typer.Argument(help="A name, or a snapshot's SHA-256.")]
_FIELDS = "name images faces points errors warnings created_at sha256"


@remote_command(commands, "upload", f"{_FIELDS} licence")
def upload(
    client: "scralign.Client",
    name: Annotated[str, typer.Argument(help="The name that jobs will use.")],
    path: Annotated[Path, typer.Argument(help="A folder, an annotation file or a zip file.")],
    licence: Annotated[
        str | None,
        typer.Option(
            help="Models trained on it inherit this licence.", show_default="its LICENSE file"
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on any error or warning.")] = False,
) -> Answer:
    """Upload a data set."""
    from scralign._cli.progress import progress_bar

    with progress_bar() as show:
        show(None, "Packing")
        dataset = client.upload_dataset(
            name,
            path,
            licence=licence,
            strict=strict,
            on_progress=lambda sent: show(sent, "Uploading" if sent < 1 else "Checking"),
        )
    if dataset.get("errors") or dataset.get("warnings"):
        print(f"It has problems: see `scralign dataset problems {name}`", file=sys.stderr)
    return dataset


@remote_command(commands, "list", _FIELDS)
def list_datasets(
    client: "scralign.Client",
    name: Annotated[str | None, typer.Argument(help="List every upload of this name.")] = None,
) -> Answer:
    """List the data sets, or one name's snapshots."""
    return client.dataset_snapshots(name) if name else client.datasets()


@remote_command(commands, "show", f"{_FIELDS} size_bytes licence")
def show_dataset(
    client: "scralign.Client",
    dataset: DatasetArgument,
    sheet: Annotated[Path | None, typer.Option(help="Write its contact sheet, a JPEG.")] = None,
) -> Answer:
    """Describe a data set."""
    if sheet:
        sheet.write_bytes(client.contact_sheet(dataset))
    return client.dataset(dataset)


@remote_command(commands, "problems", "severity file line message")
def problems(client: "scralign.Client", dataset: DatasetArgument) -> Answer:
    """List what the service's check found in a data set."""
    return list(client.dataset_report(dataset)["problems"])


@remote_command(commands, "download")
def download(
    client: "scralign.Client",
    dataset: DatasetArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The zip file to write.")],
) -> None:
    """Download a data set."""
    client.download_dataset(dataset, output)


@remote_command(commands, "delete")
def delete(
    client: "scralign.Client",
    dataset: DatasetArgument,
    force: Annotated[
        bool, typer.Option("--force", help="Delete even if a version was trained on it.")
    ] = False,
) -> None:
    """Delete one snapshot, or every snapshot with this name."""
    client.delete_dataset(dataset, force=force)
