"""The options of both drivers that say where work is done, and with how much memory."""

import argparse
import contextlib
import logging
from collections.abc import Iterator

from pstrain import cluster, memo
from pstrain.errors import UsageError

log = logging.getLogger(__name__)

NAMES = ("memory", "scheduler", "workers", "interface")
_HERE = "local"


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
        f"start workers on that batch system; or, for {_HERE}, use only this machine",
    )
    add("--workers", type=int, metavar="N", help="batch jobs to start (default: 4, or CFG_NPART)")
    add(
        "--interface",
        metavar="NAME",
        help="network interface on which batch jobs reach our scheduler (default: loopback)",
    )


@contextlib.contextmanager
def provided(args: argparse.Namespace, configured: cluster.Queue | None = None) -> Iterator[None]:
    """`configured` is a batch queue that the project asks for, unless --scheduler overrides it."""
    if args.memory < 0 or (args.workers is not None and args.workers < 1):
        raise UsageError("--memory must be 0 or more, and --workers 1 or more")
    with memo.remembering(args.memory), _cluster(args, configured):
        yield


def _cluster(
    args: argparse.Namespace, configured: cluster.Queue | None
) -> contextlib.AbstractContextManager[None]:
    place = args.scheduler or (configured.kind if configured else _HERE)
    if place not in cluster.QUEUES and (args.workers or args.interface):
        raise UsageError("--workers and --interface go with --scheduler slurm, pbs or sge")
    if place == _HERE or args.dry_run:
        return contextlib.nullcontext()
    if place not in cluster.QUEUES:
        return cluster.connected(place)
    if not args.scheduler and (reason := cluster.obstacle(place)):
        log.warning("the project asks for %s jobs, but %s; working here instead", place, reason)
        return contextlib.nullcontext()
    queue = configured if configured and configured.kind == place else cluster.Queue(place)
    return cluster.queued(queue._replace(n_job=args.workers or queue.n_job), args.interface)
