"""What a handler can ask for, other than permissions."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from scralign_service.store.backend import Backend


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


CurrentBackend = Annotated[Backend, Depends(_backend)]


async def _turn(request: Request) -> AsyncIterator[None]:
    """Were all threads to wait for a lock or a connection, its holder would get none to finish."""
    async with request.app.state.transaction_turns:
        yield


def _transaction(
    backend: CurrentBackend, _: Annotated[None, Depends(_turn, scope="function")]
) -> Iterator[Session]:
    with backend.sessions.begin() as session:
        yield session


# The "function" scope commits before the response leaves, so what is acknowledged is stored.
Transaction = Annotated[Session, Depends(_transaction, scope="function")]
