"""What the commands that call the service share: their options, and how they print an answer."""

import inspect
import json
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import scralign
from scralign._wording import printable

Json = dict[str, Any]
Answer = Json | list[Json] | str | None

UrlOption = Annotated[
    str | None, typer.Option(help="The service's address.", show_default="$SCRALIGN_URL")
]
TokenOption = Annotated[
    str | None,
    typer.Option(
        help="The API token. Other users can see arguments, so prefer the variable.",
        show_default="$SCRALIGN_TOKEN",
    ),
]
CaFileOption = Annotated[
    Path | None, typer.Option(help="A private CA to trust.", show_default="$SCRALIGN_CA_FILE")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, with every field.")]
ModelArgument = Annotated[str, typer.Argument(help="The model's name.")]

_SHARED_OPTIONS = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=option)
    for name, option, default in (
        ("as_json", JsonOption, False),
        ("url", UrlOption, None),
        ("token", TokenOption, None),
        ("ca_file", CaFileOption, None),
    )
]


def group(help_text: str) -> typer.Typer:
    return typer.Typer(help=help_text, no_args_is_help=True)


def remote_command(
    commands: typer.Typer, name: str, fields: str = ""
) -> Callable[[Callable[..., Answer]], None]:
    """Registers a function whose first parameter is a client, and prints what it returns.

    Without --json only `fields` are printed, which may reach inside with dots.
    """

    def register(function: Callable[..., Answer]) -> None:
        def run(
            *, as_json: bool, url: str | None, token: str | None, ca_file: Path | None, **own: Any
        ) -> None:
            # An operator's terminal is no device: it takes no part in roll-outs or charts.
            # It would also rather wait for the service than get a stale answer from the cache.
            with scralign.Client(
                url, token, ca_file=ca_file, telemetry=False, start_timeout=30
            ) as client:
                answer = function(client, **own)
            if answer is not None:
                print(json.dumps(answer) if as_json else describe(answer, fields.split()))

        parameters = [*list(inspect.signature(function).parameters.values())[1:], *_SHARED_OPTIONS]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        commands.command(name, help=function.__doc__)(run)

    return register


def describe(answer: Json | list[Json] | str, fields: Sequence[str]) -> str:
    """A list as a table, and one thing as a line for each field."""
    if isinstance(answer, str):
        return printable(answer)
    headings = [field.removeprefix("report.") for field in fields]
    if isinstance(answer, dict):
        rows = [
            [f"{name}:", _cell(answer, field)] for name, field in zip(headings, fields, strict=True)
        ]
    elif answer:
        rows = [headings, *([_cell(each, field) for field in fields] for each in answer)]
    else:
        return "None."
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(record: Any, field: str) -> str:
    for name in field.split("."):
        record = record.get(name) if isinstance(record, dict) else None
    if isinstance(record, str) and field.endswith("_at"):
        return printable(record[:19].replace("T", " "))
    if isinstance(record, str) and field == "licence":
        return printable(textwrap.shorten(record, 70, placeholder=" ..."))
    return printable(_text(record))


def _text(value: Any) -> str:
    match value:
        case None | "":
            return "-"
        case float():
            return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
        case list():
            return ", ".join(map(_text, value)) or "-"
        case dict():
            return _text([f"{name}={_text(each)}" for name, each in value.items()])
    return str(value)
