"""`scralign token`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

import scralign
from scralign._cli.remote import Answer, group, remote_command

commands = group("Create and revoke tokens; print the public key.")

_FIELDS = "id name scope model channels origins created_at expires_at"


@remote_command(commands, "create", f"{_FIELDS} token")
def create(
    client: "scralign.Client",
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    scope: Annotated[str, typer.Option(help="device, read or admin.")] = "device",
    model: Annotated[str | None, typer.Option(help="The model that a device may pull.")] = None,
    all_models: Annotated[
        bool, typer.Option("--all-models", help="Let a device pull every model.")
    ] = False,
    channels: Annotated[
        list[str] | None,
        typer.Option(
            "--channel",
            help="A channel that a device may follow; repeat it.",
            show_default="stable",
        ),
    ] = None,
    origins: Annotated[
        list[str] | None,
        typer.Option(
            "--origin",
            help="A site whose pages may use it, such as https://example.com; repeat it.",
        ),
    ] = None,
    days: Annotated[
        int | None,
        typer.Option(min=1, max=36500, help="Days until it expires.", show_default="never"),
    ] = None,
) -> Answer:
    """Create a token. Its secret is shown only now."""
    if scope == "device" and bool(model) == all_models:
        raise scralign.InputError("a device token needs either --model NAME or --all-models")
    expires_at = datetime.now(UTC) + timedelta(days) if days else None
    return client.create_token(
        name,
        scope,
        model=model,
        all_models=all_models,
        channels=channels,
        origins=origins,
        expires_at=expires_at,
    )


@remote_command(commands, "list", _FIELDS)
def list_tokens(client: "scralign.Client") -> Answer:
    """List the tokens."""
    return client.tokens()


@remote_command(commands, "revoke")
def revoke(
    client: "scralign.Client",
    token_id: Annotated[str, typer.Argument(metavar="ID", help="From `scralign token list`.")],
) -> None:
    """Revoke a token."""
    client.revoke_token(token_id)


@remote_command(commands, "public-key")
def public_key(client: "scralign.Client") -> Answer:
    """Print the public key, to set as SCRALIGN_PUBLIC_KEY on devices."""
    return client.signing_key()
