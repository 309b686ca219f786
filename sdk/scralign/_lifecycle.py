"""What must happen in a forked child, which has its parent's locks but none of its threads."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from types import MethodType
from typing import Any
from weakref import WeakKeyDictionary

_reset_first: WeakKeyDictionary[object, Callable[[Any], None]] = WeakKeyDictionary()
_reset_last: WeakKeyDictionary[object, Callable[[Any], None]] = WeakKeyDictionary()


def reset_after_fork(method: Callable[[], None], *, starts_threads: bool = False) -> None:
    """Calls it in each child, for as long as its object lives."""
    assert isinstance(method, MethodType)
    (_reset_last if starts_threads else _reset_first)[method.__self__] = method.__func__


def _reset_all() -> None:
    # A stack runs them in reverse, and runs all even if one raises.
    with ExitStack() as resets:
        for instance, reset in [*_reset_last.items(), *_reset_first.items()]:
            resets.callback(reset, instance)


os.register_at_fork(after_in_child=_reset_all)
