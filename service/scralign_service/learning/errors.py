"""Errors of reading data and of training. Their messages are written for the user."""

from collections.abc import Mapping, Sequence
from typing import Any

from scralign import ScralignError

_MAX_LISTED_FIELDS = 10


class DataError(ScralignError):
    """A data set, scheme or setting cannot be used."""


class TrainingError(ScralignError):
    """Training could not produce a model worth keeping."""


def describe_fields(errors: Sequence[Mapping[str, Any]], *parents: str) -> str:
    """Pydantic's errors as "field: cause". The values are left out, since one may be a secret."""
    lines = []
    for error in errors[:_MAX_LISTED_FIELDS]:
        field = ".".join(map(str, (*parents, *error["loc"])))
        cause = error["msg"].removeprefix("Value error, ")
        lines.append(f"{field}: {cause}" if field else cause)
    return "; ".join(lines)
