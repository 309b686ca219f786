"""Work on many images, which Pillow and the runtime do without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def run_ahead(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> Iterator[tuple[_Item, Future[_Result]]]:
    """In order. Unlike Executor.map it queues little, and one failure does not end the rest."""
    pending: deque[tuple[_Item, Future[_Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append((item, pool.submit(work, item)))
                if len(pending) > 2 * threads:
                    yield pending.popleft()
            while pending:
                yield pending.popleft()
        finally:  # a consumer that stops early should not wait for what it will never take
            for _, future in pending:
                future.cancel()
