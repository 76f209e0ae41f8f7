"""Find both sets of programs, and time whole processes."""

import functools
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

OURS = Path(sysconfig.get_path("scripts"))


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # at least this script's own, which is why it loads no numpy until the end


@functools.cache
def stock(name: str) -> Path:
    """Debian's file or folder of this name; never from PATH, where ours have the same names."""
    packages = "sphinxtrain", "sphinxbase-utils"
    listing = subprocess.run(["dpkg", "-L", *packages], capture_output=True, text=True, check=False)
    if listing.returncode:
        sys.exit(f"Install the reference first: apt-get install {' '.join(packages)}")
    return next(Path(line) for line in listing.stdout.splitlines() if line.endswith(f"/{name}"))


def timed(command: Sequence[object], folder: Path, env: Mapping[str, str] | None = None) -> Cost:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        words = [str(word) for word in command]
        process = subprocess.Popen(words, cwd=folder, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, status
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(words)} failed in {folder}:\n{log.read()[-2000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def total(costs: Iterable[Cost]) -> Cost:
    walls, cpus, sizes = zip(*costs, strict=True)
    return Cost(sum(walls), sum(cpus), max(sizes))
