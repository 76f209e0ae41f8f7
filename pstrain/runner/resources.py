"""Where a run does its work, and with how much memory."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pstrain import cluster, memo
from pstrain.errors import UsageError

log = logging.getLogger(__name__)

LOCAL = "local"


class Resources(NamedTuple):
    memory: int = memo.DEFAULT_BUDGET_MB
    scheduler: str | None = None  # a Dask scheduler's address, a kind of batch queue, or LOCAL
    workers: int | None = None
    interface: str | None = None

    @contextlib.contextmanager
    def provided(
        self, project: Path, queue: cluster.Queue | None = None, *, dry: bool = False
    ) -> Iterator[None]:
        """Provide them for the block. The project's own `queue` serves if no scheduler is named."""
        if self.memory < 0 or (self.workers is not None and self.workers < 1):
            raise UsageError("--memory must be 0 or more, and --workers 1 or more")
        with memo.remembering(self.memory), self._cluster(project, queue, dry):
            yield

    def _cluster(
        self, project: Path, queue: cluster.Queue | None, dry: bool
    ) -> contextlib.AbstractContextManager[None]:
        place = self.scheduler or (queue.kind if queue else LOCAL)
        if place not in cluster.QUEUES and (self.workers or self.interface):
            raise UsageError("--workers and --interface go with --scheduler slurm, pbs or sge")
        if place == LOCAL or dry:
            return contextlib.nullcontext()
        if place not in cluster.QUEUES:
            return cluster.connected(place, project)
        if not self.scheduler and (reason := cluster.obstacle(place)):
            log.warning("the project asks for %s jobs, but %s; working here instead", place, reason)
            return contextlib.nullcontext()
        queue = queue if queue and queue.kind == place else cluster.Queue(place)
        queue = queue._replace(n_job=self.workers or queue.n_job)
        return cluster.queued(queue, self.interface, project)
