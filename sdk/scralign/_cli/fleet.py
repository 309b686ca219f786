"""`scralign fleet`."""

from typing import Annotated

import typer

import scralign
from scralign._cli.remote import Answer, ModelArgument, group, remote_command

commands = group("See what devices have reported.")

WindowOption = Annotated[str, typer.Option(help="hour, day, week, month, year or all.")]
_DEVICE_FIELDS = (
    "installation device_name version device_type simulated os latest.fps latest.face_share "
    "thermal_state concerns"
)


@remote_command(
    commands,
    "summary",
    "version device_type simulated devices frames fps delivered_fps p50_us p95_us p99_us "
    "face_share",
)
def summary(
    client: "scralign.Client", model: ModelArgument, window: WindowOption = "all"
) -> Answer:
    """Show frame rates and percentiles, by version and device type."""
    return client.telemetry_summary(model, window=window)


@remote_command(commands, "devices", _DEVICE_FIELDS)
def devices(
    client: "scralign.Client", model: ModelArgument, window: WindowOption = "all"
) -> Answer:
    """List the slowest devices."""
    return client.slowest_devices(model, window=window)


@remote_command(commands, "outliers", _DEVICE_FIELDS)
def outliers(
    client: "scralign.Client", model: ModelArgument, window: WindowOption = "all"
) -> Answer:
    """List devices that see no faces, are hot, or are much slower than others of their type."""
    return client.outliers(model, window=window)


@remote_command(commands, "flags", "version predecessor device_type simulated message")
def flags(client: "scralign.Client", model: ModelArgument) -> Answer:
    """List versions that perform worse than the version before."""
    return client.flags(model)


@remote_command(commands, "failures", "version device_type simulated kind count")
def failures(client: "scralign.Client", model: ModelArgument) -> Answer:
    """List versions that devices could not download, load or switch to."""
    return client.failures(model)


@remote_command(commands, "erase")
def erase(
    client: "scralign.Client",
    model: ModelArgument,
    version: Annotated[
        int | None, typer.Option(help="Erase only this version's telemetry.")
    ] = None,
    device_type: Annotated[
        str | None, typer.Option(help="Erase only this device type's telemetry.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Erase all of the model's telemetry.")
    ] = False,
) -> None:
    """Erase a model's telemetry."""
    if everything == (version is not None or device_type is not None):
        raise scralign.InputError("give either --version or --device-type, or --all")
    client.erase_telemetry(model, version=version, device_type=device_type)


@remote_command(commands, "link")
def link(client: "scralign.Client") -> Answer:
    """Print a link that opens the dashboard for 24 hours."""
    return client.dashboard_link()
