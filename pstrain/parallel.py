"""Run work on threads or a cluster, and take the results in a fixed order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

Common = TypeVar("Common")
Item = TypeVar("Item")
Result = TypeVar("Result")
ClusterMap = Callable[[Callable[[Any, Any], Any], Any, Iterable[Any]], Iterator[Any]]

_cluster_map: ContextVar[ClusterMap | None] = ContextVar("cluster_map", default=None)

# Every short system call passes the GIL on, which costs more than the call. So threads take turns
# at reading or writing many small files, and only compute side by side.
handling_files = threading.Lock()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    """Yield `function(item)` in the items' order, with only a few results waiting at a time."""
    if n_threads == 1:
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(n_threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class PinnedToWorker:
    """An item of work that gains from staying with one worker, since it keeps what it has read."""


@contextmanager
def spreading_with(cluster_map: ClusterMap) -> Iterator[None]:
    token = _cluster_map.set(cluster_map)
    try:
        yield
    finally:
        _cluster_map.reset(token)


def spread(
    function: Callable[[Common, Item], Result],
    common: Common,
    items: Iterable[Item],
    n_threads: int,
) -> Iterator[Result]:
    """Yield `function(common, item)` in order: from a cluster if there is one, or from threads."""
    if cluster_map := _cluster_map.get():
        return cluster_map(function, common, items)
    return ordered_map(lambda item: function(common, item), items, n_threads)


def for_workers(path: Path) -> Path:
    """Return a path that a cluster's workers can use from their own working folders."""
    return path.absolute() if _cluster_map.get() else path
