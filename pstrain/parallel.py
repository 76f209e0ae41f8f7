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

# Hold this lock while reading or writing many small files. Each system call hands the GIL to
# another thread, which costs more than the call itself. So it is faster if threads take turns
# with the files, and run in parallel only to compute.
handling_files = threading.Lock()


def usable_cores() -> int:
    """Return the number of processor cores that this process is allowed to use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    """Yield `function(item)` for each item in order, computed on `n_threads` threads.

    Only a few results are computed ahead, so memory use stays small.
    """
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
    """A base class for items of work that a cluster should always send to the same worker.

    That worker can then reuse the data that the item has already read.
    """


@contextmanager
def spreading_with(cluster_map: ClusterMap) -> Iterator[None]:
    """Make the function `spread` run its work on a cluster, until the `with` block ends.

    `cluster_map(function, common, items)` must compute `function(common, item)` on the cluster for
    each item, and yield the results in order.
    """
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
    """Yield `function(common, item)` for each item in order, computed in parallel.

    The work runs on `n_threads` threads, or on a cluster if this is called inside a
    `spreading_with` block. `common` is the data that all the items need, such as the model.
    """
    cluster_map = _cluster_map.get()
    if cluster_map:
        return cluster_map(function, common, items)
    return ordered_map(lambda item: function(common, item), items, n_threads)


def for_workers(path: Path) -> Path:
    """Return `path`, made absolute if a cluster is in use. Its workers may run in other folders."""
    return path.absolute() if _cluster_map.get() else path
