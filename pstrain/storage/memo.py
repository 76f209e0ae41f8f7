"""Cache the contents of files in memory during training.

Training runs many programs in one process, and they read the same files again and again. This
module also limits the memory that cached feature vectors may use.
"""

import functools
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from pstrain.storage.changes import signature

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_caches: list[dict[Hashable, Any]] = []
# A file can be written twice within one tick of the file system's clock, and keep its times. So
# each write by this process gets a number, which is part of the cache key.
_last_write: dict[str, int] = {}
_write_numbers = itertools.count(1)
_depth = 0  # how many `remembering` blocks are open

DEFAULT_BUDGET_MB = 1024  # for features and sentence graphs that are kept between passes
_budget_bytes = 0
_reserved: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
_reserving = threading.Lock()


@contextmanager
def remembering(budget_mb: int = DEFAULT_BUDGET_MB) -> Iterator[None]:
    """Turn on the caches of all functions decorated with `remembered`, during the block.

    `budget_mb` is the memory that cached feature vectors may use. Blocks may be nested, and the
    outermost one sets this limit.
    """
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


def reserve(owner: object, n_bytes: int, share: float = 1) -> bool:
    """Reserve `n_bytes` of the memory for cached features. Return whether there was room.

    `owner` is the object that will hold the features. This replaces any earlier reservation by
    `owner`. The reservation ends when `owner` is garbage collected. With a smaller `share`, there
    is room only until that share of the memory is taken.
    """
    with _reserving:
        used_by_others = sum(_reserved.values()) - _reserved.get(owner, 0)
        if used_by_others + n_bytes >= share * _budget_bytes:
            return False
        _reserved[owner] = n_bytes
        return True


def forget() -> None:
    """Empty the caches of all the functions that are decorated with `remembered`."""
    for cache in _caches:
        cache.clear()


def note_write(path: Path) -> None:
    """Record that this process wrote `path`, so that results read from it are not reused."""
    if _depth:
        _last_write[os.path.abspath(path)] = next(_write_numbers)  # noqa: PTH100 (no disk access)


def remembered(
    limit: int,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Return a decorator that caches a function's `limit` most recently used results.

    The cache works only inside a `remembering` block. A result is reused only if the files named by
    `Path` arguments are unchanged. Arguments must be hashable, and callers must not modify a
    result.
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
                    cache[key] = cache.pop(key)  # now it is the most recently used
                else:
                    # Drop the oldest result first, to free its memory for the new one.
                    if len(cache) >= limit:
                        del cache[next(iter(cache))]
                    cache[key] = function(*args, **kwargs)
                return cache[key]

        return recall

    return decorate


def _stamped(argument: Any) -> Any:
    """Return what stands for one argument of a cached function in the cache's key.

    For a path, that includes the file's size and times, so that a changed file is read again.
    """
    if not isinstance(argument, Path):
        return argument
    return argument, signature(argument), _last_write.get(os.path.abspath(argument))  # noqa: PTH100
