"""`scralign channel`."""

from typing import Annotated

import typer

import scralign
from scralign._cli.remote import Answer, ModelArgument, group, remote_command
from scralign._protocol import STABLE_CHANNEL

commands = group("Release versions to devices, and roll them back.")

ChannelOption = Annotated[str, typer.Option(help="The channel's name.")]
ReasonOption = Annotated[str, typer.Option(help="Kept in the channel's history.")]
_FIELDS = "model channel version rollout.version rollout.percent"


@remote_command(commands, "list", _FIELDS)
def list_channels(client: "scralign.Client", model: ModelArgument) -> Answer:
    """List a model's channels."""
    return client.channels(model)


@remote_command(commands, "promote", _FIELDS)
def promote(
    client: "scralign.Client",
    model: ModelArgument,
    version: Annotated[int, typer.Argument(help="The version's number.")],
    channel: ChannelOption = STABLE_CHANNEL,
    percent: Annotated[int, typer.Option(help="The percentage of devices that get it.")] = 100,
    halt_on_regression: Annotated[
        bool | None, typer.Option(help="Halt the roll-out if devices report a regression.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Promote even if it was halted or scored clearly worse.")
    ] = False,
    reason: ReasonOption = "",
) -> Answer:
    """Point a channel at a version."""
    return client.promote(
        model,
        version,
        channel,
        percent=percent,
        halt_on_regression=halt_on_regression,
        force=force,
        reason=reason,
    )


@remote_command(commands, "rollback", _FIELDS)
def roll_back(
    client: "scralign.Client",
    model: ModelArgument,
    channel: ChannelOption = STABLE_CHANNEL,
    from_version: Annotated[
        int | None, typer.Option(help="Roll back only if this is the channel's newest version.")
    ] = None,
    reason: ReasonOption = "",
) -> Answer:
    """End a channel's roll-out, or return it to its previous version."""
    return client.roll_back(model, channel, from_version=from_version, reason=reason)


@remote_command(
    commands, "history", "created_at action version rollout_version percent forced actor reason"
)
def history(
    client: "scralign.Client", model: ModelArgument, channel: ChannelOption = STABLE_CHANNEL
) -> Answer:
    """List a channel's changes, the newest first."""
    return client.channel_history(model, channel)


@remote_command(commands, "delete")
def delete(
    client: "scralign.Client",
    model: ModelArgument,
    channel: Annotated[str, typer.Option(help="The channel's name.")],
) -> None:
    """Delete a channel. Devices that follow it can no longer start."""
    client.delete_channel(model, channel)
