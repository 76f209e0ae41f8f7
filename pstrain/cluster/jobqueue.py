"""Subclasses of dask-jobqueue's cluster and job, and of Dask's scheduler.

They close network ports that Dask would leave open, report jobs that the batch system refuses, and
make SGE jobs request their cores and memory.
"""

import math
import re
from typing import Any

from pstrain.cluster.workers import imported

LOOPBACK = "127.0.0.1"
# Patterns for an SGE directive that already requests cores, or memory. They allow many names,
# because each site names its resources differently.
_SGE_CORES = r"^#\$.*(\s-pe\s|[\s,](slots|num_proc|n?cpus?|n?cores?)=)"
_SGE_MEMORY = r"^#\$.*[\s,](\w*(mem|rss)\w*|\w*ram(_\w+)?|[hs]_data|virtual_free|vf|mf)="


def cluster_class(name: str) -> Any:
    """Return pstrain's subclass of the dask-jobqueue class `name`, such as "SLURMCluster".

    The classes are defined inside this function because Dask is optional, and slow to import.
    """
    base = getattr(imported("dask_jobqueue"), name)

    class Scheduler(imported("distributed").Scheduler):  # type: ignore[misc]
        def start_http_server(self, *args: Any, **kwargs: Any) -> None:
            """Do nothing, so that the Dask scheduler opens no HTTP port.

            Even with the dashboard off, Dask would serve its logs on that port to anyone.
            """

    class Cluster(base):  # type: ignore[misc, valid-type]
        job_cls = _job_class(base.job_cls)

        def __init__(self, **options: Any) -> None:
            super().__init__(name=name, scheduler_cls=Scheduler, **options)

        def _get_worker_security(self, security: Any) -> None:
            """Do nothing, so that Dask does not add the TLS flags to a worker's command line.

            Dask would not quote the key's path for the shell. pstrain adds those flags in batch.py.
            """

        def _update_worker_status(self, op: str, msg: Any) -> None:
            # Dask notices that a job has ended when the last worker with the job's name leaves.
            # But the workers of a job with several processes are named NAME-0, NAME-1 and so on.
            # Give them the job's name, so that Dask notices the end of such a job too.
            joining = msg["workers"] if op == "add" else {}
            for worker in (self.scheduler_info["workers"] | joining).values():
                job = str(worker["name"]).rpartition("-")[0]
                if job in self.worker_spec:
                    worker["name"] = job
            super()._update_worker_status(op, msg)

    return Cluster


def _job_class(base: Any) -> Any:
    """Return pstrain's subclass of the dask-jobqueue job class `base`."""
    status = imported("distributed").Status

    class Job(base):  # type: ignore[misc]
        refusal = ""  # the batch system's error message, if it refused the job

        def __init__(self, scheduler: str, **options: Any) -> None:
            # By default a worker listens on every interface, even if its scheduler is on loopback.
            if not options["interface"] and scheduler.startswith(("tls://127.", "tls://[::1]")):
                options["worker_extra_args"] = [*options["worker_extra_args"], "--host", LOOPBACK]
            super().__init__(scheduler, **options)
            if self.config_name == "sge":
                self.job_header += "".join(f"\n{line}" for line in _sge_requests(self))

        async def start(self) -> None:
            # After a failed submission, Dask would only log a traceback, and then fail to close
            # the cluster. So keep the message for the caller, and mark the job as running.
            try:
                await super().start()
            except (RuntimeError, ValueError, OSError) as error:
                self.refusal = " ".join(str(error).rpartition("stderr:")[2].split()) or "no reason"
                self.status = status.running

        async def close(self) -> None:
            await super().close()
            self.status = status.closed

    return Job


def _sge_requests(job: Any) -> list[str]:
    """Return the lines to add to an SGE job script, so that it requests cores and memory.

    A request that the script already makes is left out.
    """
    script = job.job_script()
    lines = []
    # Request no parallel environment for one core: it is not needed, and a site may have none.
    if job.worker_cores > 1 and not re.search(_SGE_CORES, script, re.MULTILINE):
        lines.append(f"#$ -pe smp {job.worker_cores}")
    if not re.search(_SGE_MEMORY, script, re.MULTILINE):
        # SGE counts memory per core. Use mem_free, because h_vmem would kill a job for address
        # space that it reserves but never uses.
        lines.append(f"#$ -l mem_free={math.ceil(job.worker_memory / job.worker_cores / 2**20)}M")
    return [line for line in lines if not any(skip in line for skip in job.job_directives_skip)]
