"""Hand work to the workers of a Dask scheduler, and take the results in order."""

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

from pstrain import __version__, memo, parallel
from pstrain.calls import blas_controller
from pstrain.errors import InputError

log = logging.getLogger(__name__)

_CONNECT_SECONDS, WORKER_SECONDS, _CHECK_SECONDS = 5, 60, 5
NO_DASK = "Dask is not installed; it comes with pstrain's extra [cluster]"


@contextlib.contextmanager
def connected(address: str, project: Path = Path()) -> Iterator[None]:
    """Use the workers of a running `dask scheduler` for the block. All must see `project`."""
    try:
        client = imported("distributed").Client(
            address, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except TypeError:  # Dask's answer to a tls:// address when it has no certificate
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
    """Import a module of Dask, which is optional and slow to load."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(NO_DASK) from None


def await_worker(client: Any, seconds: int | None, advice: str) -> None:
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError:
        raise InputError(f"no worker joined in {seconds} seconds; {advice}") from None


@contextlib.contextmanager
def spreading(client: Any, project: Path, on_delay: Callable[[], None]) -> Iterator[None]:
    """Check the client's workers, and give them the work of `parallel.spread` in the block."""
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
    from pstrain.kernels.search import vector_path_name

    return __version__, vector_path_name()


class _Workers:
    """An ordered map over a client's workers. `on_delay` replaces lost workers, or gives up."""

    def __init__(self, client: Any, project: Path, on_delay: Callable[[], None]) -> None:
        self._client, self._project, self._on_delay = client, project, on_delay
        self._slots: list[str | None] = []
        # An item that comes again, as a batch does in each pass, stays with its worker,
        # for as long as the workers stay the same.
        self._pinned: weakref.WeakKeyDictionary[Any, tuple[str | None, Any]]
        self._pinned = weakref.WeakKeyDictionary()

    def map(
        self, function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any]
    ) -> Iterator[Any]:
        waiting: deque[tuple[int, Any]] = deque()
        futures: dict[int, Any] = {}

        def start(number: int, item: Any) -> None:
            worker = self._slots[number % len(self._slots)]
            context = self._project, memo.budget_mb(), function, shared
            futures[number] = self._submit(worker, _work, *context, self._send_item(item, worker))

        def next_result() -> Any:
            while self._is_late(futures[waiting[0][0]]):
                # Dask never gives a dead worker's tasks to one that joins later.
                if not {*self._slots} <= {None, *self._client.nthreads()}:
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
                if len(waiting) > 2 * len(self._slots):
                    yield next_result()
            while waiting:
                yield next_result()
        except Exception as error:
            closed = imported("distributed.comm").CommClosedError
            lost = imported("distributed").KilledWorker, closed, CancelledError, ConnectionError
            if self._client.status == "running" and not isinstance(error, lost):
                raise  # it comes from the work itself
            raise InputError(f"the cluster lost our work: {error!r}") from None

    def _find_slots(self) -> None:
        """List each worker's address once for each thread, or None while there is no worker."""
        threads = self._client.nthreads()
        self._slots = [name for name in sorted(threads) for _ in range(threads[name])] or [None]

    def _is_late(self, future: Any) -> bool:
        try:
            future.exception(timeout=_CHECK_SECONDS)
        except TimeoutError:
            self._on_delay()
            return True
        return False

    def _send_item(self, item: Any, worker: str | None) -> Any:
        if not isinstance(item, parallel.PinnedToWorker):
            return self._send(item, worker)
        if item not in self._pinned or self._pinned[item][0] != worker:
            self._pinned[item] = worker, self._send(item, worker)
        return self._pinned[item][1]

    def _send(self, value: Any, worker: str | None) -> Any:
        """Send a value as a pickle, which the scheduler can give to another worker if one dies."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._submit(worker, pickle.loads, pickle.dumps(value))

    def _submit(self, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
        preference = {"workers": [worker], "allow_other_workers": True} if worker else {}
        return self._client.submit(function, *arguments, pure=False, **preference)


def _work(
    project: Path, budget_mb: int, function: Callable[[Any, Any], Any], common: Any, item: Any
) -> Any:
    if not project.is_dir():
        raise InputError(
            "a worker cannot see this folder; all must share it, by the same path", project
        )
    memo.set_budget(budget_mb)
    blas_controller().limit(limits=1)  # as Dask's nanny does; more threads would change rounding
    return function(common, item)
