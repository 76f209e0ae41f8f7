"""Keep what was read in memory while a recipe runs one program after another in this process."""

import functools
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from pstrain.changes import signature

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_caches: list[dict[Hashable, Any]] = []
# Passes can follow each other within one tick of the file system's clock, so count our writes.
_last_write: dict[str, int] = {}
_write_numbers = itertools.count(1)
_depth = 0

DEFAULT_BUDGET_MB = 1024
_budget_bytes = 0
_reserved: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
_reserving = threading.Lock()


@contextmanager
def remembering(budget_mb: int = DEFAULT_BUDGET_MB) -> Iterator[None]:
    """Switch on every `remembered` function for the block, with this much room for features."""
    global _depth
    if not _depth:
        set_budget(budget_mb)
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1
        if not _depth:
            forget()
            _last_write.clear()
            set_budget(0)


def set_budget(megabytes: int) -> None:
    global _budget_bytes
    _budget_bytes = megabytes << 20


def budget_mb() -> int:
    return _budget_bytes >> 20


def reserve(owner: object, n_bytes: int) -> bool:
    """Return whether `owner` may keep this much. Its share of the budget is freed with it."""
    with _reserving:
        if sum(_reserved.values()) - _reserved.get(owner, 0) + n_bytes >= _budget_bytes:
            return False
        _reserved[owner] = n_bytes
        return True


def forget() -> None:
    for cache in _caches:
        cache.clear()


def note_write(path: Path) -> None:
    if _depth:
        _last_write[os.path.abspath(path)] = next(_write_numbers)  # noqa: PTH100 (no disk access)


def remembered(
    limit: int,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Reuse a function's last `limit` results while its Path arguments' files are unchanged.

    Arguments must be hashable, and callers must not alter a result.
    """

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        cache: dict[Hashable, Result] = {}
        lock = threading.RLock()
        _caches.append(cache)

        @functools.wraps(function)
        def recall(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            if not _depth:
                return function(*args, **kwargs)
            key: Any = (*map(_stamped, (*args, *kwargs.values())), *kwargs)
            with lock:
                if key in cache:
                    cache[key] = cache.pop(key)
                else:
                    if len(cache) >= limit:  # first, so that old and new never share the memory
                        del cache[next(iter(cache))]
                    cache[key] = function(*args, **kwargs)
                return cache[key]

        return recall

    return decorate


def _stamped(argument: Any) -> Any:
    if not isinstance(argument, Path):
        return argument
    return argument, signature(argument), _last_write.get(os.path.abspath(argument))  # noqa: PTH100
