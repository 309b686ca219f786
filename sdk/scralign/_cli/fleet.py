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
    """Frame rates and percentiles, by version and device type."""
    return client.telemetry_summary(model, window=window)


@remote_command(commands, "devices", _DEVICE_FIELDS)
def devices(
    client: "scralign.Client", model: ModelArgument, window: WindowOption = "all"
) -> Answer:
    """The slowest devices."""
    return client.slowest_devices(model, window=window)


@remote_command(commands, "outliers", _DEVICE_FIELDS)
def outliers(
    client: "scralign.Client", model: ModelArgument, window: WindowOption = "all"
) -> Answer:
    """Devices that see no faces, are far slower than their peers, or are hot."""
    return client.outliers(model, window=window)


@remote_command(commands, "flags", "version predecessor device_type simulated message")
def flags(client: "scralign.Client", model: ModelArgument) -> Answer:
    """Versions that do worse than their predecessors."""
    return client.flags(model)


@remote_command(commands, "failures", "version device_type simulated kind count")
def failures(client: "scralign.Client", model: ModelArgument) -> Answer:
    """Versions that devices could not download, load or swap in."""
    return client.failures(model)


@remote_command(commands, "erase")
def erase(
    client: "scralign.Client",
    model: ModelArgument,
    version: Annotated[int | None, typer.Option(help="Only this version's.")] = None,
    device_type: Annotated[str | None, typer.Option(help="Only this device type's.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All of the model's.")] = False,
) -> None:
    """Erase what devices have reported of a model."""
    if everything == (version is not None or device_type is not None):
        raise scralign.InputError("give either --version or --device-type, or --all")
    client.erase_telemetry(model, version=version, device_type=device_type)


@remote_command(commands, "link")
def link(client: "scralign.Client") -> Answer:
    """Print a link that opens the dashboard for 24 hours."""
    return client.dashboard_link()
