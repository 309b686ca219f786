"""Names of models: what a caller asks for, and what the service says it is."""

import re
from dataclasses import dataclass, field
from typing import Self

from scralign._errors import InputError
from scralign._protocol import NAME_PATTERN, protocol


def checked_name(argument: str, name: str) -> str:
    """The name, once it is known to be one segment of a URL's path."""
    if not isinstance(name, str) or not re.fullmatch(NAME_PATTERN, name):
        raise InputError(
            f"{argument}: {name!r} must be 1 to 64 letters, digits, dots, dashes or underscores, "
            "starting with a letter or digit"
        )
    return name


def model_path(model: str) -> str:
    return f"/v1/models/{checked_name('model', model)}"


@dataclass(frozen=True)
class Reference:
    model: str
    channel: str  # empty for a version's number
    version: int

    @classmethod
    def parse(cls, text: str) -> Self:
        if not isinstance(text, str):
            raise InputError(f"a reference is text like 'face@stable', not {text!r}")
        return cls(*protocol.parse_reference(text))

    def __str__(self) -> str:
        return f"{self.model}@{self.channel or self.version}"


@dataclass(frozen=True)
class Release:
    model: str
    version: int
    sha256: str
    size_bytes: int
    # Who asked and how it was vouched for. The same version is equal however it was reached.
    channel: str = field(default="", compare=False)
    installation: str = field(default="", compare=False)
    sequence: int = field(default=0, compare=False)
    signature: str = field(default="", compare=False)

    @property
    def reference(self) -> Reference:
        return Reference(self.model, "", self.version)
