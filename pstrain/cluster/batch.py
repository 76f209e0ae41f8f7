"""Start a scheduler that admits only our own processes, and its workers on a batch queue."""

import contextlib
import importlib.util
import logging
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pstrain.cluster import credentials, jobqueue, tls, workers
from pstrain.cluster.workers import imported
from pstrain.errors import InputError

log = logging.getLogger(__name__)

QUEUES = {
    "pbs": ("PBSCluster", "qsub"),
    "sge": ("SGECluster", "qsub"),
    "slurm": ("SLURMCluster", "sbatch"),
}
# These scheduler-options could let others in, so they always have these values.
_PROTECTION = {
    "protocol": "tls",
    "security": None,
    "dashboard": False,
    "dashboard_address": None,
    "jupyter": False,
}
# A worker always opens an HTTP port, and this closes it before it has answered anyone. It is given
# as text so that a worker without pstrain still joins, and we can say what it lacks.
_CLOSE_HTTP = 'def dask_setup(worker): worker.services.pop("dashboard").stop()'


class Queue(NamedTuple):
    kind: str  # a key of QUEUES
    name: str | None = None
    n_job: int = 4


def obstacle(kind: str) -> str | None:
    """Return the reason, if there is one, why this machine cannot submit jobs of this kind."""
    if not shutil.which(QUEUES[kind][1]):
        return f"{QUEUES[kind][1]} is not on PATH"
    return None if importlib.util.find_spec("dask_jobqueue") else workers.NO_DASK


@contextlib.contextmanager
def queued(queue: Queue, interface: str | None, project: Path = Path()) -> Iterator[None]:
    """Start a scheduler here and workers on a batch queue, and use them for the block."""
    if reason := obstacle(queue.kind):
        raise InputError(f"no {queue.kind} job can be submitted: {reason}")
    advice = "only jobs on this machine can reach the scheduler, unless you name an --interface"
    reachable = bool(_listening_options(queue.kind, interface))
    if not reachable:
        log.warning("%s", advice)
    with (
        batch_cluster(queue.kind, queue.name, interface) as jobs,
        imported("distributed").Client(jobs, set_as_default=False) as client,
    ):
        log.info("waiting for the first of %d %s jobs to start", queue.n_job, queue.kind)
        _submit_jobs(jobs, queue.n_job)
        # A queue may rightly take hours, but a job elsewhere will never reach loopback.
        workers.await_worker(client, None if reachable else workers.WORKER_SECONDS, advice)
        with workers.spreading(client, project, lambda: _submit_jobs(jobs, queue.n_job)):
            yield


def _submit_jobs(jobs: Any, n_job: int) -> None:
    """Bring the number of jobs up to `n_job`, replacing any that have ended."""
    jobs.scale(jobs=n_job)
    jobs.sync(lambda: jobs)
    for job in list(jobs.workers.values()):
        if job.refusal:
            raise InputError(f"the batch system refused a job: {job.refusal}")


@contextlib.contextmanager
def batch_cluster(kind: str, queue: str | None, interface: str | None) -> Iterator[Any]:
    """Yield dask-jobqueue's cluster, which has submitted nothing yet."""
    listening = _listening_options(kind, interface)
    # One process suffices, since the kernels use threads.
    processes = _configured(kind, "processes") or 1
    # Workers must see the working folder in any case.
    shared = Path(os.path.expandvars(_configured(kind, "shared-temp-directory") or "."))
    with credentials.provided(shared.expanduser().absolute()) as (security, tls_arguments):
        scheduler = _scheduler_options(kind) | (listening or {"host": jobqueue.LOOPBACK})
        try:
            jobs = jobqueue.cluster_class(QUEUES[kind][0])(
                queue=queue,
                cores=_configured(kind, "cores") or processes,
                processes=processes,
                memory=_configured(kind, "memory") or "4GB",
                interface=interface,
                security=security,
                scheduler_options=scheduler | {"security": security},
                worker_extra_args=_worker_arguments(kind, tls_arguments),
            )
        except (RuntimeError, ValueError) as error:
            cause = f"cannot start a scheduler with the {kind} settings of jobqueue.yaml"
            raise InputError(f"{cause}: {error.__cause__ or error}") from None
        with jobs:
            yield jobs


def _listening_options(kind: str, interface: str | None) -> dict[str, Any]:
    """Return the options by which the user says where the scheduler listens. There may be none."""
    options = _configured(kind, "scheduler-options") or {}
    listening = {name: options[name] for name in ("host", "interface") if options.get(name)}
    if interface or not listening:
        interface = interface or _configured(kind, "interface")
        listening = {"interface": interface} if interface else {}
    if "interface" in listening:
        try:
            imported("distributed.utils").get_ip_interface(listening["interface"])
        except ValueError as error:
            raise InputError(str(error)) from None
    return listening


def _scheduler_options(kind: str) -> dict[str, Any]:
    """Return the user's scheduler-options, without host or interface and with the protection on."""
    given = _configured(kind, "scheduler-options") or {}
    options = {name.replace("-", "_"): value for name, value in given.items()}
    overruled = [
        name for name in _PROTECTION if options.get(name) not in (None, False, "tls", "tls://")
    ]
    if overruled:
        log.warning(
            "ignoring %s in scheduler-options of jobqueue.yaml: "
            "our scheduler always requires TLS and has no dashboard",
            ", ".join(overruled),
        )
    return options | _PROTECTION | {"host": None, "interface": None}


def _worker_arguments(kind: str, tls_arguments: list[str]) -> list[str]:
    """Return shell words for the job script. Ours follow the user's, so that they prevail."""
    ours = [*tls_arguments, "--no-dashboard", "--dashboard-address", f"{jobqueue.LOOPBACK}:0"]
    # With any --preload, a worker no longer reads this setting itself.
    preloads = imported("dask").config.get("distributed.worker.preload") or []
    if isinstance(preloads, str):
        preloads = [preloads]
    for preload in (_CLOSE_HTTP, tls.WORKER_PRELOAD, *preloads):
        ours += ["--preload", preload]
    return [*(_configured(kind, "worker-extra-args") or ()), *map(shlex.quote, ours)]


def _configured(kind: str, name: str) -> Any:
    """Return a setting of the user's jobqueue.yaml, or None."""
    imported("dask_jobqueue")
    return imported("dask").config.get(f"jobqueue.{kind}.{name}", None)
