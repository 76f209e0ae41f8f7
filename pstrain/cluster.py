"""Spread features, Baum-Welch and trees over Dask workers that share the project's folder."""

import contextlib
import functools
import importlib.util
import logging
import pickle
import shutil
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple

from pstrain import __version__, memo, parallel
from pstrain.errors import InputError

log = logging.getLogger(__name__)

QUEUES = {
    "pbs": ("PBSCluster", "qsub"),
    "sge": ("SGECluster", "qsub"),
    "slurm": ("SLURMCluster", "sbatch"),
}
LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS, _WORKER_SECONDS, _CHECK_SECONDS = 5, 60, 5
# Where Dask's own configuration is silent. One process suffices, since the kernels use threads.
_JOB_DEFAULTS = {"cores": 1, "processes": 1, "memory": "4GB"}
_NO_DASK = "Dask is not installed; it comes with pstrain's extra [cluster]"


class Queue(NamedTuple):
    kind: str  # a key of QUEUES
    name: str | None = None
    n_job: int = 4


def obstacle(kind: str) -> str | None:
    """Return the reason, if there is one, why this machine cannot submit jobs of this kind."""
    if not shutil.which(QUEUES[kind][1]):
        return f"{QUEUES[kind][1]} is not on PATH"
    return None if importlib.util.find_spec("dask_jobqueue") else _NO_DASK


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """Use the workers of a running `dask scheduler` for the block."""
    try:
        client = _imported("distributed").Client(
            address, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    advice = f"start one with: dask worker {address}"
    find_worker = functools.partial(_await_worker, client, _WORKER_SECONDS, advice)
    with client:
        find_worker()
        with _spreading(client, find_worker):
            yield


@contextlib.contextmanager
def queued(queue: Queue, interface: str | None) -> Iterator[None]:
    """Start a scheduler here and workers on a batch queue, and use them for the block."""
    if reason := obstacle(queue.kind):
        raise InputError(f"no {queue.kind} job can be submitted: {reason}")
    interface = interface or _configured(queue.kind, "interface")
    advice = "only jobs on this machine can reach the scheduler, unless you name an --interface"
    if interface is None:
        log.warning("%s", advice)
    with (
        batch_cluster(queue.kind, queue.name, interface) as jobs,
        _imported("distributed").Client(jobs, set_as_default=False) as client,
    ):
        log.info("waiting for the first of %d %s jobs to start", queue.n_job, queue.kind)
        _submit_jobs(jobs, queue.n_job)
        # A queue may rightly take hours, but a job elsewhere will never reach loopback.
        _await_worker(client, None if interface else _WORKER_SECONDS, advice)
        with _spreading(client, lambda: _submit_jobs(jobs, queue.n_job)):
            yield


def _submit_jobs(jobs: Any, n_job: int) -> None:
    """Jobs that have ended, as they do at their time limit, are submitted again."""
    jobs.scale(jobs=n_job)
    jobs.sync(lambda: jobs)
    for job in list(jobs.workers.values()):
        if job.refusal:
            raise InputError(f"the batch system refused a job: {job.refusal}")


def _noting_refusal(job_class: Any) -> Any:
    """Dask only logs a failed submission, with a traceback, and then cannot close its cluster."""
    status = _imported("distributed").Status

    class Job(job_class):  # type: ignore[misc]
        refusal = ""

        async def start(self) -> None:
            try:
                await super().start()
            except (RuntimeError, ValueError, OSError) as error:
                self.refusal = " ".join(str(error).rpartition("stderr:")[2].split()) or "no reason"
                self.status = status.running

        async def close(self) -> None:
            await super().close()
            self.status = status.closed

    return Job


def batch_cluster(kind: str, queue: str | None, interface: str | None) -> Any:
    """Return dask-jobqueue's cluster, which has submitted nothing yet."""
    options = {name: _configured(kind, name) or usual for name, usual in _JOB_DEFAULTS.items()}
    scheduler = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    worker = list(_configured(kind, "worker-extra-args") or ())
    worker += ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    if interface is None:
        scheduler["host"] = LOOPBACK
        worker += ["--host", LOOPBACK]
    else:
        try:
            _imported("distributed.utils").get_ip_interface(interface)
        except ValueError as error:
            raise InputError(str(error)) from None
    cluster_class = getattr(_imported("dask_jobqueue"), QUEUES[kind][0])
    return cluster_class(
        job_cls=_noting_refusal(cluster_class.job_cls),
        queue=queue,
        interface=interface,
        scheduler_options=scheduler,
        worker_extra_args=worker,
        **options,
    )


def _configured(kind: str, name: str) -> Any:
    """Return a setting of the user's jobqueue.yaml, or None."""
    return _imported("dask").config.get(f"jobqueue.{kind}.{name}", None)


def _imported(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(_NO_DASK) from None


def _await_worker(client: Any, seconds: int | None, advice: str) -> None:
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError:
        raise InputError(f"no worker joined in {seconds} seconds; {advice}") from None


@contextlib.contextmanager
def _spreading(client: Any, tend: Callable[[], None]) -> Iterator[None]:
    try:
        workers = client.run(_describe_worker)
    except ImportError as error:
        raise InputError(f"a worker cannot import pstrain: {error}") from None
    for address, (version, vector_path) in workers.items():
        if version != __version__:
            raise InputError(f"the worker {address} has pstrain {version}, not {__version__}")
        if vector_path != _describe_worker()[1]:
            log.warning("%s uses %s code, so its rounding differs from ours", address, vector_path)
    with parallel.spreading_with(_Workers(client, tend).map):
        yield


def _describe_worker() -> tuple[str, str]:
    from pstrain.kernels.search import vector_path_name

    return __version__, vector_path_name()


class _Workers:
    def __init__(self, client: Any, tend: Callable[[], None]) -> None:
        """`tend` is called while a result is late: it replaces lost workers, or gives up."""
        self._client, self._tend = client, tend
        self._places: list[str | None] = []
        # An item that comes again, as a batch does in each pass, stays with its worker,
        # for as long as the workers stay the same.
        self._placed: weakref.WeakKeyDictionary[Any, tuple[str | None, Any]]
        self._placed = weakref.WeakKeyDictionary()

    def map(
        self, function: Callable[[Any, Any], Any], common: Any, items: Iterable[Any]
    ) -> Iterator[Any]:
        waiting: deque[tuple[int, Any]] = deque()
        futures: dict[int, Any] = {}

        def start(number: int, item: Any) -> None:
            place = self._places[number % len(self._places)]
            context = Path.cwd(), memo.budget_mb(), function, shared
            futures[number] = self._submit(place, _work, *context, self._place(item, place))

        def next_result() -> Any:
            while self._is_late(futures[waiting[0][0]]):
                # Dask never gives a dead worker's tasks to one that joins later.
                if not {*self._places} <= {None, *self._client.nthreads()}:
                    self._find_places()
                    for number, item in waiting:
                        start(number, item)
            return futures.pop(waiting.popleft()[0]).result()

        try:
            self._find_places()
            shared = self._send(common, None)
            for number, item in enumerate(items):
                waiting.append((number, item))
                start(number, item)
                if len(waiting) > 2 * len(self._places):
                    yield next_result()
            while waiting:
                yield next_result()
        except Exception as error:
            closed = _imported("distributed.comm").CommClosedError
            lost = _imported("distributed").KilledWorker, closed, CancelledError, ConnectionError
            if self._client.status == "running" and not isinstance(error, lost):
                raise  # it comes from the work itself
            raise InputError(f"the cluster lost our work: {error!r}") from None

    def _find_places(self) -> None:
        """One for each thread; or anywhere, while the queue has given us no worker."""
        threads = self._client.nthreads()
        self._places = [name for name in sorted(threads) for _ in range(threads[name])] or [None]

    def _is_late(self, future: Any) -> bool:
        try:
            future.exception(timeout=_CHECK_SECONDS)
        except TimeoutError:
            self._tend()
            return True
        return False

    def _place(self, item: Any, place: str | None) -> Any:
        if not isinstance(item, parallel.Resident):
            return self._send(item, place)
        if item not in self._placed or self._placed[item][0] != place:
            self._placed[item] = place, self._send(item, place)
        return self._placed[item][1]

    def _send(self, value: Any, place: str | None) -> Any:
        """The scheduler keeps the pickle, so it can give it to another worker if one dies."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._submit(place, pickle.loads, pickle.dumps(value))

    def _submit(self, place: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
        preference = {"workers": [place], "allow_other_workers": True} if place else {}
        return self._client.submit(function, *arguments, pure=False, **preference)


def _work(
    project: Path, budget_mb: int, function: Callable[[Any, Any], Any], common: Any, item: Any
) -> Any:
    if not project.is_dir():
        raise InputError(
            "a worker cannot see this folder; all must share it, by the same path", project
        )
    memo.set_budget(budget_mb)
    return function(common, item)
