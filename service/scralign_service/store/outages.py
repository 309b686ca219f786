"""Tells failures that pass by themselves from faults."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import NamedTuple

import sqlalchemy as sa

from scralign_service.errors import DatabaseAbsentError, StartupError, UnavailableError

_POSTGRESQL_DISK_FULL = "53100"


class Outage(NamedTuple):
    status: HTTPStatus
    message: str


_DISK_FULL = Outage(
    HTTPStatus.INSUFFICIENT_STORAGE, "the service's disk is full; free some space and try again"
)
_NO_DATABASE = Outage(HTTPStatus.SERVICE_UNAVAILABLE, "the database is unavailable; try again")
_NO_FILE_STORE = Outage(
    HTTPStatus.SERVICE_UNAVAILABLE, "the file store is unavailable or full; try again"
)
_NO_DESCRIPTORS = Outage(
    HTTPStatus.SERVICE_UNAVAILABLE, "the service has too many files open; try again"
)
_NO_MEMORY = Outage(
    HTTPStatus.SERVICE_UNAVAILABLE, "the service is short of memory or threads; try again"
)


def describe_outage(error: BaseException) -> Outage | None:
    match error:
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return _DISK_FULL
        case OSError(errno=errno.EMFILE | errno.ENFILE):
            return _NO_DESCRIPTORS
        case MemoryError() | OSError(errno=errno.ENOMEM | errno.ENOBUFS | errno.EAGAIN):
            return _NO_MEMORY
        case RuntimeError(args=("can't start new thread",)):
            return _NO_MEMORY
        case UnavailableError():
            return _NO_FILE_STORE
        case sa.exc.OperationalError(orig=sqlite3.Error() as cause):
            return _sqlite_outage(cause)
        case sa.exc.OperationalError(orig=cause):
            full = getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
            return _DISK_FULL if full else _NO_DATABASE
        case DatabaseAbsentError() | sa.exc.TimeoutError():
            return _NO_DATABASE
        case sa.exc.DBAPIError(connection_invalidated=True):
            return _NO_DATABASE
    return None


def cause_of(error: BaseException) -> str:
    """The driver's own words, without the statement."""
    return str(getattr(error, "orig", error))


@contextmanager
def reporting_outages() -> Iterator[None]:
    """Ends a command with one line, and not with a traceback."""
    try:
        yield
    except Exception as error:
        if outage := describe_outage(error):
            raise StartupError(f"{outage.message} ({cause_of(error)})") from error
        raise


def _sqlite_outage(error: sqlite3.Error) -> Outage | None:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL:
            return _DISK_FULL
        case sqlite3.SQLITE_IOERR:
            return Outage(_DISK_FULL.status, "the service's disk is full or failing; try again")
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            return _NO_DATABASE
    return None
