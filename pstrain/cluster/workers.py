"""Send tasks to the workers of a Dask scheduler, and return the results in order."""

import contextlib
import functools
import importlib
import logging
import pickle
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from pstrain import __version__, parallel
from pstrain.calls import blas_controller
from pstrain.errors import InputError
from pstrain.storage import memo

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5  # how long to wait for the scheduler to answer
WORKER_SECONDS = 60  # how long to wait for a worker to join
_CHECK_SECONDS = 5  # how long to wait for a result before checking for lost workers
_TASKS_PER_THREAD = 2  # tasks sent ahead, so that no worker thread waits for its next task
NO_DASK = "Dask is not installed; it comes with pstrain's extra [cluster]"


@contextlib.contextmanager
def connected(address: str, project: Path = Path()) -> Iterator[None]:
    """Run the parallel work of a `with` block on an existing Dask cluster.

    `address` is the address of its scheduler. Every worker must see the folder `project` at the
    same path.
    """
    try:
        client = imported("distributed").Client(
            address, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except TypeError:  # Dask raises this for a tls:// address when it has no certificate.
        raise InputError(f"{address} needs certificates in Dask's distributed.comm.tls") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    advice = f"start one with: dask worker {address}"
    find_worker = functools.partial(await_worker, client, WORKER_SECONDS, advice)
    with client:
        find_worker()
        with spreading(client, project, find_worker):
            yield


def imported(name: str) -> Any:
    """Import and return a module of Dask. Raise InputError if Dask is not installed.

    Dask is imported only when it is needed, because it is optional and slow to load.
    """
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(NO_DASK) from None


def await_worker(client: Any, seconds: int | None, advice: str) -> None:
    """Wait until at least one worker has joined the Dask cluster.

    If none joins within `seconds`, raise InputError, whose message ends with `advice`. If `seconds`
    is None, there is no time limit.
    """
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError:
        raise InputError(f"no worker joined in {seconds} seconds; {advice}") from None


@contextlib.contextmanager
def spreading(client: Any, project: Path, on_delay: Callable[[], None]) -> Iterator[None]:
    """Run the parallel work of a `with` block on the workers of the Dask client `client`.

    This affects the work that is started with `parallel.spread`. Every worker is first checked to
    have this version of pstrain. `on_delay` is called whenever a result is slow to arrive. It
    should replace lost workers, or raise an error.
    """
    try:
        workers = client.run(_describe_worker)
    except ImportError as error:
        raise InputError(f"a worker cannot import pstrain: {error}") from None
    for address, (version, vector_path) in workers.items():
        if version != __version__:
            raise InputError(f"the worker {address} has pstrain {version}, not {__version__}")
        if vector_path != _describe_worker()[1]:
            log.warning("%s uses %s code, so its rounding differs from ours", address, vector_path)
    with parallel.spreading_with(_Workers(client, project.absolute(), on_delay).map):
        yield


def _describe_worker() -> tuple[str, str]:
    """Return this process's pstrain version, and the name of the SIMD code that it uses."""
    from pstrain.kernels.search import vector_path_name

    return __version__, vector_path_name()


class _Workers:
    """Maps a function over items on Dask workers, and yields the results in the items' order.

    `on_delay` is called whenever a result is slow. It replaces lost workers, or raises an error.
    """

    def __init__(self, client: Any, project: Path, on_delay: Callable[[], None]) -> None:
        self._client = client
        self._project = project
        self._on_delay = on_delay
        self._slots: list[str | None] = []
        # Items that are used repeatedly, such as the batches of utterances in every Baum-Welch
        # pass, are sent only once. This maps each such item to its worker and its Dask future.
        self._pinned: weakref.WeakKeyDictionary[Any, tuple[str | None, Any]]
        self._pinned = weakref.WeakKeyDictionary()

    def map(
        self, function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any]
    ) -> Iterator[Any]:
        """Yield `function(common, item)` for each item in order, computed on the Dask workers.

        `common` is the data that all the items need. It is sent to the cluster only once.
        """
        waiting: deque[tuple[int, Any]] = deque()
        futures: dict[int, Any] = {}

        def start(number: int, item: Any) -> None:
            worker = self._slots[number % len(self._slots)]
            context = self._project, memo.budget_mb(), function, shared
            futures[number] = self._submit(worker, _work, *context, self._send_item(item, worker))

        def next_result() -> Any:
            while self._is_late(futures[waiting[0][0]]):
                # Dask never gives a dead worker's tasks to a worker that joins later. So if a
                # worker has gone, submit all the unfinished tasks again.
                alive = {None, *self._client.nthreads()}
                if not alive.issuperset(self._slots):
                    self._find_slots()
                    for number, item in waiting:
                        start(number, item)
            return futures.pop(waiting.popleft()[0]).result()

        try:
            self._find_slots()
            shared = self._send(common, None)
            for number, item in enumerate(items):
                waiting.append((number, item))
                start(number, item)
                if len(waiting) > _TASKS_PER_THREAD * len(self._slots):
                    yield next_result()
            while waiting:
                yield next_result()
        except Exception as error:
            closed = imported("distributed.comm").CommClosedError
            lost = imported("distributed").KilledWorker, closed, CancelledError, ConnectionError
            if self._client.status == "running" and not isinstance(error, lost):
                raise  # The task itself failed, and the cluster did not.
            raise InputError(f"the cluster lost our work: {error!r}") from None

    def _find_slots(self) -> None:
        """Store in `self._slots` the address of the Dask worker that owns each worker thread.

        Tasks are given to these threads in turn. If there are no workers, the list is [None].
        """
        threads = self._client.nthreads()
        self._slots = [name for name in sorted(threads) for _ in range(threads[name])] or [None]

    def _is_late(self, future: Any) -> bool:
        """Wait a few seconds for a Dask task, and return True if it is still unfinished.

        In that case the callback `on_delay` is called first, so that it can replace lost workers.
        """
        try:
            future.exception(timeout=_CHECK_SECONDS)
        except TimeoutError:
            self._on_delay()
            return True
        return False

    def _send_item(self, item: Any, worker: str | None) -> Any:
        """Send one item of work to a Dask worker, and return a future that holds the item.

        An item of the class `PinnedToWorker` is used many times. It is not sent again to a worker
        that already has it.
        """
        if not isinstance(item, parallel.PinnedToWorker):
            return self._send(item, worker)
        if item not in self._pinned or self._pinned[item][0] != worker:
            self._pinned[item] = worker, self._send(item, worker)
        return self._pinned[item][1]

    def _send(self, value: Any, worker: str | None) -> Any:
        """Send a value to a worker, and return a future that holds it.

        The value travels as a task that unpickles it. The scheduler keeps that task, and so can
        restore the value on another worker if this worker dies.
        """
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._submit(worker, pickle.loads, pickle.dumps(value))

    def _submit(self, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
        preference = {"workers": [worker], "allow_other_workers": True} if worker else {}
        return self._client.submit(function, *arguments, pure=False, **preference)


def _work(
    project: Path, budget_mb: int, function: Callable[[Any, Any], Any], common: Any, item: Any
) -> Any:
    """Return `function(common, item)`. This is the task that runs on a Dask worker.

    `budget_mb` is the most megabytes of data, such as features, that the worker may cache in
    memory. Raise InputError if the worker cannot see the folder `project`.
    """
    if not project.is_dir():
        raise InputError(
            "a worker cannot see this folder; all must share it, by the same path", project
        )
    memo.set_budget(budget_mb)
    blas_controller().limit(limits=1)  # BLAS rounds differently on several threads.
    return function(common, item)
