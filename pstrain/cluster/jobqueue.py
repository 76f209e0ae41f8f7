"""Subclass dask-jobqueue's cluster, job and scheduler where their behaviour does not suit us."""

import math
import re
from typing import Any

from pstrain.cluster.workers import imported

LOOPBACK = "127.0.0.1"
# How an SGE script may already ask for each. Sites differ in their names for resources.
_SGE_CORES = r"^#\$.*(\s-pe\s|[\s,](slots|num_proc|n?cpus?|n?cores?)=)"
_SGE_MEMORY = r"^#\$.*[\s,](\w*(mem|rss)\w*|\w*ram(_\w+)?|[hs]_data|virtual_free|vf|mf)="


def cluster_class(name: str) -> Any:
    """Return our subclass of the class that has this name in dask-jobqueue."""
    base = getattr(imported("dask_jobqueue"), name)

    class Scheduler(imported("distributed").Scheduler):  # type: ignore[misc]
        def start_http_server(self, *args: Any, **kwargs: Any) -> None:
            """Open no HTTP port. Even with no dashboard, Dask would serve logs there to anyone."""

    class Cluster(base):  # type: ignore[misc, valid-type]
        job_cls = _job_class(base.job_cls)

        def __init__(self, **options: Any) -> None:
            super().__init__(name=name, scheduler_cls=Scheduler, **options)

        def _get_worker_security(self, security: Any) -> None:
            """Leave the workers' credentials to the caller, as Dask does not quote their paths."""

        def _update_worker_status(self, op: str, msg: Any) -> None:
            # Dask sees a job end when the last worker with the job's name leaves. But if a job
            # has several processes, it calls them NAME-0, NAME-1 and so on.
            joining = msg["workers"] if op == "add" else {}
            for worker in (self.scheduler_info["workers"] | joining).values():
                if (job := str(worker["name"]).rpartition("-")[0]) in self.worker_spec:
                    worker["name"] = job
            super()._update_worker_status(op, msg)

    return Cluster


def _job_class(base: Any) -> Any:
    status = imported("distributed").Status

    class Job(base):  # type: ignore[misc]
        refusal = ""

        def __init__(self, scheduler: str, **options: Any) -> None:
            # Left to itself, a worker listens on every interface, even if its scheduler does not.
            if not options["interface"] and scheduler.startswith(("tls://127.", "tls://[::1]")):
                options["worker_extra_args"] = [*options["worker_extra_args"], "--host", LOOPBACK]
            super().__init__(scheduler, **options)
            if self.config_name == "sge":
                self.job_header += "".join(f"\n{line}" for line in _sge_requests(self))

        async def start(self) -> None:
            # Dask only logs a failed submission, with a traceback, and then cannot close.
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
    """Return the directives for cores and memory that the job's script lacks."""
    script, lines = job.job_script(), []
    # Every job gets one slot, and a site may have no parallel environment.
    if job.worker_cores > 1 and not re.search(_SGE_CORES, script, re.MULTILINE):
        lines.append(f"#$ -pe smp {job.worker_cores}")
    if not re.search(_SGE_MEMORY, script, re.MULTILINE):
        # SGE counts memory by the slot. h_vmem would kill a job for address space it never uses.
        lines.append(f"#$ -l mem_free={math.ceil(job.worker_memory / job.worker_cores / 2**20)}M")
    return [line for line in lines if not any(skip in line for skip in job.job_directives_skip)]
