"""Errors that the features raise. `problems.py` turns them into responses."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any, ClassVar

from scralign import ScralignError

MAX_LISTED_FIELDS = 10


class StartupError(ScralignError):
    """The service cannot start with these settings or this data folder."""


class RequestError(Exception):
    """A request that the service refuses. The message is written for the caller."""

    status: ClassVar[HTTPStatus]
    headers: ClassVar[Mapping[str, str]] = {}


class UnauthenticatedError(RequestError):
    status = HTTPStatus.UNAUTHORIZED
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class ForbiddenError(RequestError):
    status = HTTPStatus.FORBIDDEN


class MissingError(RequestError):
    status = HTTPStatus.NOT_FOUND


class ConflictError(RequestError):
    status = HTTPStatus.CONFLICT


class TooLargeError(RequestError):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class InvalidError(RequestError):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class TooFrequentError(RequestError):
    status = HTTPStatus.TOO_MANY_REQUESTS
    headers: ClassVar = {"Retry-After": "60"}


def describe_fields(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as "field: cause". The values are left out, since one may be a secret."""
    lines = []
    for error in list(errors)[:MAX_LISTED_FIELDS]:
        field = ".".join(map(str, error["loc"]))
        cause = error["msg"].removeprefix("Value error, ")
        lines.append(f"{field}: {cause}" if field else cause)
    return "; ".join(lines)
