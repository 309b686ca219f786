"""Decodes what a request brings in a child process, under limits on memory and time.

A small file can take gigabytes to decode, so the API's process decodes none.
"""

import queue
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, TypeVar

from scralign import ScralignError
from scralign_service.child import POLL_SECONDS, Child, CrashError, KilledError
from scralign_service.errors import InvalidError, TooLargeError

# Enough for a photo of 100 megapixels, or the largest model.
MAX_BYTES = 3 * 2**29
MAX_SILENT_SECONDS = 120
# A child takes most of a second to start, so one is kept. After long work it may have grown.
MAX_SECONDS_FOR_REUSE = 10
# These libraries reserve memory for each core, which would count against the limit.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}

T = TypeVar("T")

_spare: queue.Queue[Child] = queue.Queue(maxsize=1)


def decode(
    subject: str,
    function: Callable[..., T],
    *arguments: object,
    file: IO[bytes] | None = None,
    max_bytes: int = MAX_BYTES,
    max_silent_seconds: float = MAX_SILENT_SECONDS,
) -> T:
    """Calls the function as `Child.call` does. `subject` begins the message of a refusal."""
    silent_seconds = 0.0

    def watch(message: object) -> None:
        nonlocal silent_seconds
        silent_seconds = silent_seconds + POLL_SECONDS if message is None else 0
        if silent_seconds > max_silent_seconds:
            raise InvalidError(f"{subject}: takes over {max_silent_seconds:g} seconds to decode")

    name = f"{function.__module__}:{function.__name__}"
    child, began = _take_child(), time.monotonic()
    try:
        result: T = child.call(name, *arguments, on_message=watch, file=file, max_bytes=max_bytes)
    except ScralignError as error:
        raise InvalidError(str(error)) from None
    except MemoryError:
        child.close()
        raise TooLargeError(
            f"{subject}: needs over the limit of {max_bytes:,} bytes of memory to decode"
        ) from None
    except KilledError as error:
        raise MemoryError(f"the decoding process {error}") from None
    except CrashError as error:
        raise InvalidError(f"{subject}: the process that decoded it {error}") from None
    finally:
        _give_back(child, time.monotonic() - began)
    return result


def _take_child() -> Child:
    with suppress(queue.Empty):
        if (child := _spare.get_nowait()).is_alive:
            return child
        child.close()
    return Child("decoding", environment=_ONE_THREAD)


def _give_back(child: Child, seconds: float) -> None:
    if child.is_alive and seconds < MAX_SECONDS_FOR_REUSE:
        with suppress(queue.Full):
            return _spare.put_nowait(child)
    return child.close()
