"""The computing resources of a run: a memory budget, and optionally a Dask cluster."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pstrain import cluster
from pstrain.errors import UsageError
from pstrain.storage import memo, spool

log = logging.getLogger(__name__)

LOCAL = "local"


class Resources(NamedTuple):
    """The memory and the cluster that training may use, as given on the command line.

    The fields hold the options --memory, --scheduler, --workers and --interface.
    """

    memory: int = memo.DEFAULT_BUDGET_MB  # megabytes for caching data between passes
    scheduler: str | None = None  # a Dask scheduler's address, a kind of batch queue, or LOCAL
    workers: int | None = None  # the number of batch jobs
    interface: str | None = None  # the network interface on which the cluster listens

    @contextlib.contextmanager
    def provided(
        self, project: Path, queue: cluster.Queue | None = None, *, dry: bool = False
    ) -> Iterator[None]:
        """Set up the caches and the cluster for the duration of the block.

        `queue` is the batch queue in the project's settings, which is used if no scheduler was
        named. A dry run starts no cluster.
        """
        if self.memory < 0 or (self.workers is not None and self.workers < 1):
            raise UsageError("--memory must be 0 or more, and --workers 1 or more")
        with (
            memo.remembering(self.memory),
            spool.in_folder(project),
            self._cluster(project, queue, dry),
        ):
            yield

    def _cluster(
        self, project: Path, queue: cluster.Queue | None, dry: bool
    ) -> contextlib.AbstractContextManager[None]:
        """Return a context that connects to a cluster or starts one, if the run needs one."""
        place = self.scheduler or (queue.kind if queue else LOCAL)
        if place not in cluster.QUEUES and (self.workers or self.interface):
            raise UsageError("--workers and --interface go with --scheduler slurm, pbs or sge")
        if place == LOCAL or dry:
            return contextlib.nullcontext()
        if place not in cluster.QUEUES:
            return cluster.connected(place, project)
        # A scheduler that the user named must work. A queue in the project's settings is optional.
        reason = None if self.scheduler else cluster.obstacle(place)
        if reason:
            log.warning("the project asks for %s jobs, but %s; working here instead", place, reason)
            return contextlib.nullcontext()
        queue = queue if queue and queue.kind == place else cluster.Queue(place)
        queue = queue._replace(n_job=self.workers or queue.n_job)
        return cluster.queued(queue, self.interface, project)
