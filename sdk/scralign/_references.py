"""Names of models: what a caller asks for, and what the service says it is."""

import re
from dataclasses import dataclass
from typing import Any, Self

from scralign._errors import InputError
from scralign._protocol import CHANNEL_PATTERN, NAME_PATTERN, SHA256_PATTERN, STABLE_CHANNEL

_REFERENCE = re.compile(rf"({NAME_PATTERN})(?:@({CHANNEL_PATTERN}|[0-9]{{1,9}}))?")


def checked_name(field: str, name: str) -> str:
    """The name, once it is known to be one segment of a URL's path."""
    if not isinstance(name, str) or not re.fullmatch(NAME_PATTERN, name):
        raise InputError(
            f"{field}: {name!r} must be 1 to 64 letters, digits, dots, dashes or underscores, "
            "starting with a letter or digit"
        )
    return name


def model_path(model: str) -> str:
    return f"/v1/models/{checked_name('model', model)}"


@dataclass(frozen=True)
class Reference:
    model: str
    selector: str  # a channel, or a version's number

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _REFERENCE.fullmatch(text) if isinstance(text, str) else None
        if match is None:
            raise InputError(f"{text!r} names no model; write it like 'face@stable' or 'face@3'")
        return cls(match[1], match[2] or STABLE_CHANNEL)

    @property
    def path(self) -> str:
        kind = "versions" if self.selector.isdigit() else "channels"
        return f"{model_path(self.model)}/{kind}/{self.selector}"

    def __str__(self) -> str:
        return f"{self.model}@{self.selector}"


@dataclass(frozen=True)
class Release:
    model: str
    version: int
    sha256: str
    size_bytes: int

    @classmethod
    def from_json(cls, fields: Any) -> Self:
        """Raises ValueError. Its parts name files in the cache, so none is taken on trust."""
        match fields:
            case {
                "model": str(model),
                "version": int(version),
                "sha256": str(sha256),
                "size_bytes": int(size_bytes),
            } if re.fullmatch(NAME_PATTERN, model) and re.fullmatch(SHA256_PATTERN, sha256):
                return cls(model, version, sha256, size_bytes)
        raise ValueError("not the description of a model version")

    @property
    def reference(self) -> Reference:
        return Reference(self.model, str(self.version))
