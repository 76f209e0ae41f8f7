"""Measure the time and memory of whole processes. This needs Linux and GNU time."""

import contextlib
import ctypes
import functools
import os
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

OURS = Path(sysconfig.get_path("scripts"))
SAMPLING_SECONDS = 0.05
_PR_SET_CHILD_SUBREAPER = 36

Command = Sequence[object]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # the most that a command and its children held at one time


class CommandFailed(Exception):
    """A measured command ended with an error. The message has the end of its output."""


@functools.cache
def stock(name: str) -> Path:
    """Debian's file or folder of this name; never from PATH, where ours have the same names."""
    packages = "sphinxtrain", "sphinxbase-utils"
    listing = subprocess.run(["dpkg", "-L", *packages], capture_output=True, text=True, check=False)
    if listing.returncode:
        sys.exit(f"Install the reference first: apt-get install {' '.join(packages)}")
    return next(Path(line) for line in listing.stdout.splitlines() if line.endswith(f"/{name}"))


def timed(command: Command, folder: Path, env: Mapping[str, str] | None = None) -> Cost:
    """Run a command in `folder`, with the variables `env` added to its environment.

    The caller must have no other child processes.
    """
    # Workers that outlive the command become our children, so their CPU time is counted too.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    words = [str(word) for word in command]
    has_ended = threading.Event()
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        tempfile.NamedTemporaryFile("r") as largest_process,
        ThreadPoolExecutor(1) as sampler,
    ):
        cpu_before = _cpu_of_children()
        started = time.perf_counter()
        # A process inherits its parent's peak memory. GNU time is a parent that has almost none.
        process = subprocess.Popen(
            ["time", "--format=%M", f"--output={largest_process.name}", *words],
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdout=log,
            stderr=log,
        )
        all_processes = sampler.submit(_peak_kilobytes, process.pid, has_ended)
        try:
            status = process.wait()
            wall = time.perf_counter() - started
        finally:
            has_ended.set()
        if status:
            log.seek(0)
            raise CommandFailed(f"{' '.join(words)} failed in {folder}:\n{log.read()[-2000:]}")
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        kilobytes = max(int(largest_process.read()), all_processes.result())
    return Cost(wall, _cpu_of_children() - cpu_before, kilobytes / 1024)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _peak_kilobytes(parent: int, has_ended: threading.Event) -> int:
    """Watch the descendants of a process, and return the greatest sum of their resident memory."""
    peak = previous = 0
    while not has_ended.wait(SAMPLING_SECONDS):
        try:
            current = sum(map(_resident_kilobytes, _descendants(parent)))
        except (FileNotFoundError, ProcessLookupError):  # one of them has just ended
            continue
        # A sum must last for two samples, because a new process briefly shares its parent's memory.
        peak = max(peak, min(previous, current))
        previous = current
    return peak


def _descendants(parent: int) -> Iterator[int]:
    for thread in Path(f"/proc/{parent}/task").iterdir():
        for child in map(int, (thread / "children").read_text().split()):
            yield child
            yield from _descendants(child)


def _resident_kilobytes(process: int) -> int:
    n_page = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return n_page * resource.getpagesize() // 1024


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def total(costs: Iterable[Cost]) -> Cost:
    """Return the cost of running some commands one after another."""
    walls, cpus, sizes = zip(*costs, strict=True)
    return Cost(sum(walls), sum(cpus), max(sizes))
