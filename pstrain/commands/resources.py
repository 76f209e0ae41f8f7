"""The options of both drivers that say where work is done, and with how much memory."""

import argparse

from pstrain import memo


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
        "start workers on that batch system; or, for local, use only this machine",
    )
    add("--workers", type=int, metavar="N", help="batch jobs to start (default: 4, or CFG_NPART)")
    add(
        "--interface",
        metavar="NAME",
        help="network interface on which batch jobs reach our scheduler (default: loopback)",
    )
