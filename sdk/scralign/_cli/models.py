"""`scralign model`."""

from pathlib import Path
from typing import Annotated

import typer

import scralign
from scralign._cli.jobs import wait_with_progress
from scralign._cli.remote import Answer, ModelArgument, group, remote_command

commands = group("List, upload, pull, compare and delete the service's models.")

ReferenceArgument = Annotated[str, typer.Argument(help="Such as face@stable or face@3.")]
_VERSION_FIELDS = (
    "model version sha256 size_bytes needed_runtime licence report.nme lineage.dataset.name "
    "created_at"
)


@remote_command(commands, "list", "name latest channels")
def list_models(client: "scralign.Client") -> Answer:
    """List the models."""
    return client.models()


@remote_command(commands, "versions", "version report.nme size_bytes created_at sha256")
def list_versions(client: "scralign.Client", model: ModelArgument) -> Answer:
    """List a model's versions."""
    return client.versions(model)


@remote_command(commands, "show", _VERSION_FIELDS)
def show(
    client: "scralign.Client",
    reference: ReferenceArgument,
    worst_fits: Annotated[Path | None, typer.Option(help="Write its worst fits, a JPEG.")] = None,
) -> Answer:
    """Describe a version. --json gives its whole lineage and report."""
    if worst_fits:
        worst_fits.write_bytes(client.worst_fits(reference))
    return client.version(reference)


@remote_command(commands, "upload", _VERSION_FIELDS)
def upload(
    client: "scralign.Client",
    model: ModelArgument,
    file: Annotated[Path, typer.Argument(help="A .scrm file.")],
) -> Answer:
    """Upload a model file as the next version."""
    return client.upload_model(model, file)


@remote_command(commands, "pull")
def pull(
    client: "scralign.Client",
    reference: ReferenceArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Copy it here.")] = None,
) -> Answer:
    """Download and verify a version, and print its path."""
    from scralign._whole_files import write_whole

    path = client.pull(reference)
    if output:
        write_whole(output, [path.read_bytes()])  # a running program may be watching this file
    return str(output or path)


@remote_command(
    commands,
    "evaluate",
    "version faces nme failure_rate auc comparison.nme_change comparison.nme_change_interval",
)
def evaluate(
    client: "scralign.Client",
    model: ModelArgument,
    versions: Annotated[list[str], typer.Argument(help="Numbers or channels.")],
    dataset: Annotated[str, typer.Option(help="An uploaded data set.")],
) -> Answer:
    """Measure versions on a data set, and compare each with the first."""
    chosen = [int(each) if each.isdecimal() else each for each in versions]
    return list(wait_with_progress(client.evaluate(model, chosen, dataset))["result"]["versions"])


@remote_command(commands, "delete")
def delete(
    client: "scralign.Client",
    model: ModelArgument,
    version: Annotated[int | None, typer.Argument(help="The version's number.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Delete every version.")] = False,
) -> None:
    """Delete a version that no channel points at, or a model that has no channel."""
    if everything == (version is not None):
        raise scralign.InputError("give either a version's number or --all")
    if version is None:
        client.delete_model(model)
    else:
        client.delete_version(model, version)
