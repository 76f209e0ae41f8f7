"""The options of both drivers that say where work is done, and with how much memory."""

import argparse
import contextlib
import logging
from collections.abc import Iterator
from typing import NamedTuple

from pstrain import memo
from pstrain.errors import UsageError

log = logging.getLogger(__name__)


class Queue(NamedTuple):
    kind: str
    name: str | None = None
    n_job: int = 4


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("memory and clusters").add_argument
    add(
        "--memory",
        type=int,
        default=memo.DEFAULT_BUDGET_MB,
        metavar="MB",
        help="keep at most this much of the features in memory, in each process, and read the "
        "rest again in each pass (default: %(default)s)",
    )
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="spread the work over the workers of this Dask scheduler; or, for slurm, pbs or sge, "
        "start workers on that batch system",
    )
    add("--workers", type=int, metavar="N", help="batch jobs to start (default: 4)")
    add(
        "--interface",
        metavar="NAME",
        help="network interface on which batch jobs reach our scheduler (default: loopback)",
    )


@contextlib.contextmanager
def provided(args: argparse.Namespace, configured: Queue | None = None) -> Iterator[None]:
    """`configured` is a batch queue that the project asks for, unless --scheduler overrides it."""
    if args.memory < 0 or (args.workers is not None and args.workers < 1):
        raise UsageError("--memory must be 0 or more, and --workers 1 or more")
    wanted = (args.scheduler or configured) and not getattr(args, "dry_run", False)
    with (
        memo.remembering(args.memory),
        _cluster(args, configured) if wanted else contextlib.nullcontext(),
    ):
        yield


def _cluster(
    args: argparse.Namespace, configured: Queue | None
) -> contextlib.AbstractContextManager[None]:
    from pstrain import cluster

    queue = Queue(args.scheduler) if args.scheduler else configured
    if queue is None or queue.kind not in cluster.QUEUES:
        return cluster.connected(args.scheduler)
    if not args.scheduler and not cluster.can_submit(queue.kind):
        log.warning("the project asks for %s, which this machine lacks; working here", queue.kind)
        return contextlib.nullcontext()
    return cluster.queued(queue.kind, args.workers or queue.n_job, queue.name, args.interface)
