"""What a handler can ask for, other than permissions."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from scralign_service.backend import Backend


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


CurrentBackend = Annotated[Backend, Depends(_backend)]


def _transaction(backend: CurrentBackend) -> Iterator[Session]:
    with backend.sessions.begin() as session:
        yield session


# The "function" scope commits before the response leaves, so what is acknowledged is stored.
Transaction = Annotated[Session, Depends(_transaction, scope="function")]
