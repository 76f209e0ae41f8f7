"""Start a Dask scheduler on this machine, and its workers as jobs on Slurm, PBS or SGE.

Anyone who can connect to Dask can run code as the user. So the scheduler and the workers accept
only TLS connections that present the right certificate, and they serve no HTTP.
"""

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

# For each batch system: its class in dask-jobqueue, and the command that submits a job.
QUEUES = {
    "pbs": ("PBSCluster", "qsub"),
    "sge": ("SGECluster", "qsub"),
    "slurm": ("SLURMCluster", "sbatch"),
}
# Other values of these scheduler options could let strangers connect, so users cannot change them.
_PROTECTION = {
    "protocol": "tls",
    "security": None,
    "dashboard": False,
    "dashboard_address": None,
    "jupyter": False,
}
# A Dask worker always opens an HTTP port. This preload script closes the port before it answers any
# request. The script is source text, not a pstrain module, so that a worker without pstrain still
# joins, and the user gets a clear error about the missing package.
_CLOSE_HTTP = 'def dask_setup(worker): worker.services.pop("dashboard").stop()'


class Queue(NamedTuple):
    """A batch queue, and the number of worker jobs to submit to it."""

    kind: str  # a key of QUEUES
    name: str | None = None  # None means the queue in jobqueue.yaml, or the system's default
    n_job: int = 4


def obstacle(kind: str) -> str | None:
    """Return why this machine cannot submit jobs to the batch system `kind`, or None if it can."""
    if not shutil.which(QUEUES[kind][1]):
        return f"{QUEUES[kind][1]} is not on PATH"
    return None if importlib.util.find_spec("dask_jobqueue") else workers.NO_DASK


@contextlib.contextmanager
def queued(queue: Queue, interface: str | None, project: Path = Path()) -> Iterator[None]:
    """Run the parallel work of a `with` block on Dask workers that start as batch jobs.

    The Dask scheduler runs on this machine, and listens on the network interface `interface`. If no
    interface is named here or in the user's jobqueue.yaml, only jobs on this machine can connect.
    Every worker must see the folder `project`.
    """
    reason = obstacle(queue.kind)
    if reason:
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
        # Jobs may wait in a queue for hours, so there is normally no timeout. But a job on another
        # machine can never reach a scheduler on the loopback address, so then the wait is limited.
        workers.await_worker(client, None if reachable else workers.WORKER_SECONDS, advice)
        with workers.spreading(client, project, lambda: _submit_jobs(jobs, queue.n_job)):
            yield


def _submit_jobs(jobs: Any, n_job: int) -> None:
    """Submit batch jobs until the cluster `jobs` has `n_job` of them, replacing any that ended."""
    jobs.scale(jobs=n_job)
    jobs.sync(lambda: jobs)  # Wait until the jobs have been submitted.
    for job in list(jobs.workers.values()):
        if job.refusal:
            raise InputError(f"the batch system refused a job: {job.refusal}")


@contextlib.contextmanager
def batch_cluster(kind: str, queue: str | None, interface: str | None) -> Iterator[Any]:
    """Yield a dask-jobqueue cluster whose scheduler is running, but which has no jobs yet."""
    listening = _listening_options(kind, interface)
    # One process suffices, since the kernels use threads.
    processes = _configured(kind, "processes") or 1
    # The TLS key goes in the working folder by default, since the workers must see that anyway.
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
    """Return the option that says where the Dask scheduler listens: "host" or "interface".

    The argument `interface` has priority. Next comes the section scheduler-options of the user's
    jobqueue.yaml, and then that file's general interface setting. If none is set, return {}.
    """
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
    """Return the Dask scheduler's options from the user's jobqueue.yaml, made secure.

    Whatever that file says, TLS is required and the dashboard is off. The host and the interface
    are set to None, because `_listening_options` chooses them.
    """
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
    """Return the workers' extra command-line arguments, quoted for the job script.

    pstrain's arguments come after the user's, so that they take priority.
    """
    required = [*tls_arguments, "--no-dashboard", "--dashboard-address", f"{jobqueue.LOOPBACK}:0"]
    # A worker that gets a --preload flag ignores the configured preloads, so pass those on too.
    preloads = imported("dask").config.get("distributed.worker.preload") or []
    if isinstance(preloads, str):
        preloads = [preloads]
    for preload in (_CLOSE_HTTP, tls.WORKER_PRELOAD, *preloads):
        required += ["--preload", preload]
    return [*(_configured(kind, "worker-extra-args") or ()), *map(shlex.quote, required)]


def _configured(kind: str, name: str) -> Any:
    """Return the setting `name` for the batch system `kind` in jobqueue.yaml, or None.

    jobqueue.yaml is the user's configuration file for the library dask-jobqueue.
    """
    imported("dask_jobqueue")
    return imported("dask").config.get(f"jobqueue.{kind}.{name}", None)
